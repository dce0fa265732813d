package jmx

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

func reply(kind byte, object []byte) []byte {
	header := append([]byte{messageReturn}, streamHeader...)
	return slices.Concat(header, []byte{tagBlock, returnHeaderSize, kind}, make([]byte, returnHeaderSize-1), object)
}

// writing is an object of a class that writes itself.
func writing(class string, written ...[]byte) []byte {
	return slices.Concat(appendClass([]byte{tagObject}, class, 1, flagSerializable|flagWritesItself),
		slices.Concat(written...), []byte{tagEndOfBlocks})
}

func reference(handle uint32) []byte {
	return binary.BigEndian.AppendUint32([]byte{tagReference}, firstHandle+handle)
}

func read(t *testing.T, data []byte) (Value, error) {
	result, err := readReturn(newDecoder(t.Context(), bytes.NewReader(data)), true)
	if err != nil {
		return Value{}, err
	}
	return valueOf(result)
}

// The class and the list have the first two handles.
var list = reply(returnedValue,
	writing("java.util.ArrayList", []byte{tagBlock, 4, 0, 0, 0, 2}, appendString(nil, "a"), reference(2)))

func TestListMayRepeatAnItemByReference(t *testing.T) {
	if value, err := read(t, list); err != nil || !slices.Equal(value.Items, []string{"a", "a"}) {
		t.Errorf("got %+v, with error %v", value, err)
	}
}

func TestRepliesThatAreRefused(t *testing.T) {
	nested := appendString(nil, "a")
	for range mostDepth {
		nested = writing("a", nested)
	}
	long := appendString(nil, strings.Repeat("x", mostBytes/4))
	ownParent := appendClass([]byte{tagObject}, "a", 1, flagSerializable)
	ownParent = append(ownParent[:len(ownParent)-1], reference(0)...)
	endless := append(appendClass([]byte{tagArray}, "[I", 1, flagSerializable), 0x7f, 0xff, 0xff, 0xff)
	for name, test := range map[string]struct {
		data []byte
		want string
	}{
		"cut short":             {list[:len(list)-1], "hung up"},
		"a text of 2^63 bytes":  {reply(returnedValue, []byte{tagLongString, 0x80, 0, 0, 0, 0, 0, 0, 0}), "over 256 KiB"},
		"an endless array":      {reply(returnedValue, append(endless, make([]byte, mostBytes)...)), "over 256 KiB"},
		"a long text, repeated": {reply(returnedValue, writing("a", long, bytes.Repeat(reference(2), 4))), "over 256 KiB"},
		"too deep":              {reply(returnedValue, nested), "nested more than 32 deep"},
		"its own superclass":    {reply(returnedValue, ownParent), "form of JMX's"},
		"an unknown reference":  {reply(returnedValue, reference(0)), "form of JMX's"},
		"an exception": {reply(2, writing("java.io.IOException", appendString(nil, "hunter2"))),
			"threw java.io.IOException"},
		"one with an odd name": {reply(2, writing("hunter2")), "threw an exception"},
		"a refusal": {reply(2, writing("java.lang.SecurityException", appendString(nil, "hunter2"))),
			driver.ErrRefused.Error()},
	} {
		_, err := read(t, test.data)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got the error %v, want %q", name, err, test.want)
		}
	}
}

func TestStubKeepsItsPortAndNotItsHost(t *testing.T) {
	const rest = "\x00\x09elsewhere\x00\x00\x1c\x1f" + "0123456789012345678901" + "\x01"
	for _, kind := range []string{"\x00\x0aUnicastRef", "\x00\x0bUnicastRef2\x00"} {
		found, err := stubOf(&object{data: []byte(kind + rest)})
		if err != nil || found.port != 7199 || string(found.id[:]) != "0123456789012345678901" {
			t.Errorf("got %+v, with error %v", found, err)
		}
	}
}

func TestTextsAreSentAsJavaEncodesThem(t *testing.T) {
	got := string(javaText("aï\x00😀"))
	want := "a\xc3\xaf\xc0\x80\xed\xa0\xbd\xed\xb8\x80"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzReply(f *testing.F) {
	f.Add(list)
	f.Add(reply(returnedValue, appendStrings(nil, "a", "b")))
	f.Add(reply(2, appendObjectName(nil, "a:b=c")))
	f.Fuzz(func(t *testing.T, data []byte) {
		result, _ := readReturn(newDecoder(t.Context(), bytes.NewReader(data)), true)
		value, _ := valueOf(result)
		if size := len(value.Text) + len(strings.Join(value.Items, "")); size > mostBytes {
			t.Errorf("the value has %d bytes", size)
		}
		if found, err := stubOf(result); err == nil && (found.port < 1 || found.port > 65535) {
			t.Errorf("the stub has the port %d", found.port)
		}
	})
}
