package jmx

import (
	"encoding/binary"
	"unicode/utf16"
)

// The serialVersionUID of each class that a call sends.
const (
	objectNameUID  = 0x0f03a71beb6d15cf
	stringArrayUID = 0xadd256e7e91d7b47
)

// javaText is a text in Java's form of UTF-8, which encodes each half of a surrogate pair, and has no zero byte.
func javaText(text string) (encoded []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit > 0 && unit < 0x80:
			encoded = append(encoded, byte(unit))
		case unit < 0x800:
			encoded = append(encoded, 0xc0|byte(unit>>6), 0x80|byte(unit&0x3f))
		default:
			encoded = append(encoded, 0xe0|byte(unit>>12), 0x80|byte(unit>>6&0x3f), 0x80|byte(unit&0x3f))
		}
	}
	return encoded
}

// appendString uses the long form, which takes a text of any length.
func appendString(to []byte, text string) []byte {
	encoded := javaText(text)
	to = binary.BigEndian.AppendUint64(append(to, tagLongString), uint64(len(encoded)))
	return append(to, encoded...)
}

// appendClass describes a class that has no fields, no place to load it from, and no superclass.
func appendClass(to []byte, name string, uid uint64, flags byte) []byte {
	to = binary.BigEndian.AppendUint16(append(to, tagClassDescription), uint16(len(name)))
	to = binary.BigEndian.AppendUint64(append(to, name...), uid)
	return append(to, flags, 0, 0, tagNull, tagEndOfBlocks, tagNull)
}

func appendObjectName(to []byte, name string) []byte {
	to = appendClass(append(to, tagObject), "javax.management.ObjectName", objectNameUID,
		flagSerializable|flagWritesItself)
	return append(appendString(to, name), tagEndOfBlocks)
}

func appendStrings(to []byte, texts ...string) []byte {
	to = appendClass(append(to, tagArray), "[Ljava.lang.String;", stringArrayUID, flagSerializable)
	to = binary.BigEndian.AppendUint32(to, uint32(len(texts)))
	for _, text := range texts {
		to = appendString(to, text)
	}
	return to
}
