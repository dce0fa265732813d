package jmx

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"quorate.dev/quorate/pkg/controller/system/wire"
)

// The bytes of Java's serialization.
const (
	streamHeader = "\xac\xed\x00\x05"

	tagNull             = 0x70
	tagReference        = 0x71
	tagClassDescription = 0x72
	tagObject           = 0x73
	tagString           = 0x74
	tagArray            = 0x75
	tagBlock            = 0x77
	tagEndOfBlocks      = 0x78
	tagLongBlock        = 0x7a
	tagLongString       = 0x7c

	flagWritesItself = 1
	flagSerializable = 2

	firstHandle = 0x7e0000
	classString = "java.lang.String"
)

// primitiveSizes has the size of each type that is no object, by its code.
var primitiveSizes = map[byte]int{'B': 1, 'Z': 1, 'C': 2, 'S': 2, 'I': 4, 'F': 4, 'J': 8, 'D': 8}

// The longest reply is a ring, at some 70 bytes for each node.
// A reference is short, so the values that references repeat count too.
const (
	mostBytes = 256 << 10
	mostDepth = 32
	// decodedWeight is how many times its size a reply takes while it is decoded.
	decodedWeight = 4
)

var errUnreadable = errors.New("the server hung up, or its reply does not have the form of JMX's")

// object is a serialized object, with no regard for the names of its fields. Nothing of its class is ever run.
type object struct {
	class string
	// data has its primitive values, or a string's text, and children the objects that it refers to.
	// Both are in the order written.
	data     []byte
	children []*object
	// description is set if the object describes the class.
	description *description
}

type description struct {
	flags byte
	// fields has the code of each one's type.
	fields []byte
	parent *object
}

// decoder reads one reply. After its first error it reads nothing more, and gives zeros.
type decoder struct {
	ctx     context.Context
	in      io.Reader
	err     error
	handles []*object
	used    int
	depth   int
}

func newDecoder(ctx context.Context, in io.Reader) *decoder { return &decoder{ctx: ctx, in: in} }

func (d *decoder) fail(err error) { d.err = cmp.Or(d.err, err) }

// spend reports whether the reply may take so many more bytes.
func (d *decoder) spend(size int) bool {
	if size < 0 || size > mostBytes-d.used {
		d.fail(fmt.Errorf("the reply is over %d KiB", mostBytes>>10))
	}
	if d.err == nil {
		d.used += size
		d.fail(wire.Reserve(d.ctx, size*decodedWeight))
	}
	return d.err == nil
}

func (d *decoder) take(size int) []byte {
	if !d.spend(size) {
		return nil
	}
	data := make([]byte, size)
	_, err := io.ReadFull(d.in, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errUnreadable
	}
	if err != nil {
		d.fail(cmp.Or(d.ctx.Err(), err))
		return nil
	}
	return data
}

// number reads one of up to eight bytes.
func (d *decoder) number(size int) int {
	var padded [8]byte
	copy(padded[len(padded)-size:], d.take(size))
	return int(binary.BigEndian.Uint64(padded[:]))
}

func (d *decoder) byte() byte { return byte(d.number(1)) }

func (d *decoder) text() string { return string(d.take(d.number(2))) }

// remember gives an object the next handle, by which the stream may refer to it again.
func (d *decoder) remember(o *object) *object {
	d.handles = append(d.handles, o)
	return o
}

// object reads what follows a tag. It is nil for null.
func (d *decoder) object(tag byte) *object {
	d.depth++
	defer func() { d.depth-- }()
	if d.depth > mostDepth {
		d.fail(fmt.Errorf("the reply is nested more than %d deep", mostDepth))
	}
	if d.err != nil {
		return nil
	}
	switch tag {
	case tagNull:
		return nil
	case tagReference:
		return d.reference()
	case tagString:
		return d.remember(&object{class: classString, data: d.take(d.number(2))})
	case tagLongString:
		return d.remember(&object{class: classString, data: d.take(d.number(8))})
	case tagClassDescription:
		return d.classDescription()
	case tagObject:
		return d.instance()
	case tagArray:
		return d.array()
	}
	d.fail(errUnreadable)
	return nil
}

func (d *decoder) reference() *object {
	i := d.number(4) - firstHandle
	if i < 0 || i >= len(d.handles) {
		d.fail(errUnreadable)
		return nil
	}
	d.spend(len(d.handles[i].data))
	return d.handles[i]
}

func (d *decoder) classDescription() *object {
	class := d.remember(&object{class: d.text()})
	d.take(8) // This is its serialVersionUID.
	described := &description{flags: d.byte()}
	for left := d.number(2); left > 0 && d.err == nil; left-- {
		code := d.byte()
		described.fields = append(described.fields, code)
		d.text()
		if primitiveSizes[code] == 0 {
			d.object(d.byte()) // This is the name of the field's class.
		}
	}
	d.blocks(&object{})
	described.parent = d.object(d.byte())
	class.description = described
	return class
}

// lineage reads a class, and gives it after its superclasses. It is empty after an error.
func (d *decoder) lineage() (classes []*object) {
	for class := d.object(d.byte()); class != nil; class = class.description.parent {
		if class.description == nil || class.description.flags&flagSerializable == 0 || len(classes) == mostDepth {
			d.fail(errUnreadable)
			return nil
		}
		classes = append(classes, class)
	}
	if len(classes) == 0 {
		d.fail(errUnreadable)
	}
	slices.Reverse(classes)
	return classes
}

func (d *decoder) instance() *object {
	classes := d.lineage()
	if d.err != nil {
		return nil
	}
	o := d.remember(&object{class: classes[len(classes)-1].class})
	for _, class := range classes {
		for _, code := range class.description.fields {
			d.value(o, code)
		}
		if class.description.flags&flagWritesItself != 0 {
			d.blocks(o)
		}
	}
	return o
}

func (d *decoder) array() *object {
	classes := d.lineage()
	if d.err != nil {
		return nil
	}
	o := d.remember(&object{class: classes[len(classes)-1].class})
	element, isArray := strings.CutPrefix(o.class, "[")
	if !isArray || element == "" {
		d.fail(errUnreadable)
	}
	for left := d.number(4); left > 0 && d.err == nil; left-- {
		d.value(o, element[0])
	}
	return o
}

// value reads one field or element of an object.
func (d *decoder) value(of *object, code byte) {
	if size := primitiveSizes[code]; size > 0 {
		of.data = append(of.data, d.take(size)...)
	} else if d.err == nil {
		child := d.object(d.byte())
		of.children = append(of.children, child)
	}
}

// blocks reads what an object's own writeObject has written.
func (d *decoder) blocks(of *object) {
	for tag := d.byte(); tag != tagEndOfBlocks && d.err == nil; tag = d.byte() {
		switch tag {
		case tagBlock:
			of.data = append(of.data, d.take(d.number(1))...)
		case tagLongBlock:
			of.data = append(of.data, d.take(d.number(4))...)
		default:
			child := d.object(tag)
			of.children = append(of.children, child)
		}
	}
}
