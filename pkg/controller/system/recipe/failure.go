package recipe

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Failure is why a recipe could make nothing of a member. It goes on to status, Events
// and logs, so it has nothing from a reply but its status: any value there may be a credential.
type Failure struct {
	// Field and Expression name the expression at fault, if one is.
	Field, Expression string
	// Request is the one whose reply was being read, as the recipe writes it, or is empty.
	Request string
	// Status is zero if no reply came.
	Status int
	Cause  error
	// Refused is set if the request was not let in, which says nothing of the member.
	Refused bool
}

func (f *Failure) Error() string {
	var parts []string
	if f.Status != 0 {
		parts = append(parts, fmt.Sprintf("%s gave status %d", f.Request, f.Status))
	} else if f.Request != "" {
		parts = append(parts, f.Request)
	}
	if f.Field != "" {
		parts = append(parts, fmt.Sprintf("%s (%s)", f.Field, strings.Join(strings.Fields(f.Expression), " ")))
	}
	return strings.Join(append(parts, f.Cause.Error()), ": ")
}

// Unwrap returns the cause.
func (f *Failure) Unwrap() error { return f.Cause }

// celCause matches the part of an error of CEL that has no operand in it.
var celCause = regexp.MustCompile(`^(no such key|no such overload|index out of bounds|invalid qualifier type|type conversion error|` +
	`(integer|unsigned integer|duration|timestamp) overflow|(division|modulus) by zero|optional\.none\(\) dereference|` +
	`operation (cancelled|interrupted)(: actual cost limit exceeded)?|error parsing regexp|lists\.range|` +
	`an operand has more than \d+ items( or bytes)?)`)

var word = regexp.MustCompile(`[\w.-]+`)

// withoutValues gives the cause of an error of CEL, whose own text may quote its operands.
func withoutValues(err error, e *expression) error {
	if own, is := errors.AsType[unreadable](err); is {
		return own
	}
	if key, missing := strings.CutPrefix(err.Error(), "no such key: "); missing && spells(e.source, key) {
		return err
	}
	if cause := celCause.FindString(err.Error()); cause != "" {
		return errors.New(cause)
	}
	return errors.New("a function cannot take the value that it was given")
}

// spells reports whether an expression has a key in its own text.
func spells(source, key string) bool {
	return slices.ContainsFunc(word.FindAllString(source, -1), func(path string) bool {
		return path == key || slices.Contains(strings.Split(path, "."), key)
	})
}

// namesCredential matches an expression whose value is not to be shown, whatever it looks like.
var namesCredential = regexp.MustCompile(`(?i)passw|secret|token|credential|(api|access|private).?key`)
