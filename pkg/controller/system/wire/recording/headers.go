package recording

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"net/http"
	"net/textproto"
	"path"
	"regexp"
	"strconv"
	"strings"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

const headersKind = ".headers"

var secretHeader = regexp.MustCompile(`(?i)cookie|auth|session|` + secretName)

// maskHeaders is a copy with what looks like a credential left out.
func maskHeaders(headers http.Header, access driver.Access) http.Header {
	kept := headers.Clone()
	for name, values := range kept {
		for i, value := range values {
			values[i] = mask(access.Redact(value))
			if secretHeader.MatchString(name) {
				values[i] = masked
			}
		}
	}
	return kept
}

func headersFile(headers http.Header) []byte {
	var text bytes.Buffer
	_ = headers.Write(&text) // A buffer takes any write.
	return bytes.ReplaceAll(text.Bytes(), []byte("\r\n"), []byte("\n"))
}

// readHeaders adds a file's headers to their reply. With no file for a body, that is empty.
func (r *Recording) readHeaders(files fs.FS, name string) error {
	text, err := readText(files, name)
	if err != nil {
		return err
	}
	status, headers, err := parseHeaders(string(text))
	if err != nil {
		return err
	}
	member := path.Dir(name)
	request, _, _ := strings.Cut(path.Base(name), ".")
	reply := r.Replies[member][request]
	reply.Status = cmp.Or(reply.Status, status)
	reply.Headers = headers
	r.keep(member, request, reply)
	return nil
}

var statusLine = regexp.MustCompile(`^HTTP/\S+ (\d{3})\b.*\n?`)

// parseHeaders reads lines of headers, which may follow a status line. With no such line, the status is 0.
func parseHeaders(text string) (status int, _ http.Header, _ error) {
	text = strings.TrimSpace(text)
	if line := statusLine.FindStringSubmatch(text); line != nil {
		status, _ = strconv.Atoi(line[1]) // These are three digits.
		text = text[len(line[0]):]
	}
	headers, err := textproto.NewReader(bufio.NewReader(strings.NewReader(text + "\n\n"))).ReadMIMEHeader()
	if err != nil {
		return 0, nil, errors.New(`a line is no header; write each as "Name: value"`)
	}
	return status, http.Header(headers), nil
}
