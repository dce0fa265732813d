package etcddriver

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

const (
	secretField = "spec.membership.etcd.credentialsSecret or credentials"
	needsRoot   = "give the user the role root, or name root's credentials in " + secretField
)

// refusals are etcd's errors of authentication, and the way out of each. Which calls
// need a user, and which need root, differs from one patch release to the next.
var refusals = map[error]string{
	rpctypes.ErrUserEmpty:        "authentication is on, so name a Secret with root's username and password in " + secretField,
	rpctypes.ErrAuthFailed:       "correct the username and password in the Secret that " + secretField + " names",
	rpctypes.ErrPermissionDenied: needsRoot,
	rpctypes.ErrUserNotFound:     needsRoot,
}

// unquoted leaves out the text of an error that a server has worded, unless it is one that etcd defines.
func unquoted(err error) error {
	said, fromGRPC := status.FromError(err)
	switch {
	case err == nil || !fromGRPC:
		return err
	case said.Code() == codes.ResourceExhausted && strings.Contains(said.Message(), "larger than max"):
		return fmt.Errorf("the reply is over %d KiB", mostBytes>>10)
	case said.Code() == codes.Unavailable && connectionFailed.MatchString(said.Message()):
		return err
	}
	return fmt.Errorf("the call failed with the code %s", said.Code())
}

// connectionFailed matches what gRPC's client says of a connection.
var connectionFailed = regexp.MustCompile(`^(last )?connection error|^error reading from server`)

// explained marks a refusal, and adds the way out.
func explained(err error) error {
	for refusal, wayOut := range refusals {
		if errors.Is(err, refusal) {
			return driver.Refused(fmt.Errorf("%w; %s", err, wayOut))
		}
	}
	return unquoted(err)
}
