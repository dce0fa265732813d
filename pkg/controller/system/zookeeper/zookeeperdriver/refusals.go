package zookeeperdriver

import (
	"fmt"

	"github.com/go-zookeeper/zk"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

// The library has no values for these codes, only this text.
const (
	noNewQuorum = "unknown error: -13"
	inProgress  = "unknown error: -14"
	needsScheme = "unknown error: -124"
)

const lostConnection = "the server hung up, as it does when the leader changes, without a quorum, and beyond maxClientCnxns"

// advice says what each refusal means, and the way out. It goes by an error's text.
var advice = map[string]string{
	zk.ErrReconfigDisabled.Error(): "reconfiguration is disabled; set reconfigEnabled=true on every server",
	zk.ErrNoAuth.Error(): "access to " + configPath + " was refused; " +
		"spec.membership.zookeeper.credentialsSecret or credentials must hold the superDigest user, or one that the node's ACL lets write",
	zk.ErrAuthFailed.Error(): "the credentials were refused; check spec.membership.zookeeper.credentialsSecret or credentials",
	needsScheme: "the server demands another authentication scheme; " +
		"add digest to enforce.auth.schemes and set spec.membership.zookeeper.credentialsSecret or credentials",
	zk.ErrBadVersion.Error(): "the list of servers changed meanwhile; the change will be tried again",
	inProgress:               "another reconfiguration is under way; the change will be tried again",
	noNewQuorum:              "too few servers of the new list are connected and up to date; the change will be tried again",
	zk.ErrBadArguments.Error(): "the new list of servers is invalid; " +
		"it needs standaloneEnabled=false to have one voter, distinct addresses, and no hierarchical quorum",
	zk.ErrNoServer.Error():         lostConnection,
	zk.ErrConnectionClosed.Error(): lostConnection,
}

func explain(err error) error {
	explained := err
	if text, known := advice[err.Error()]; known {
		explained = fmt.Errorf("%s (%w)", text, err)
	}
	if refuses(err) {
		return driver.Refused(explained)
	}
	return explained
}

func markRefusal(err error) error {
	if refuses(err) {
		return driver.Refused(err)
	}
	return err
}

func refuses(err error) bool {
	said := err.Error()
	return said == zk.ErrNoAuth.Error() || said == zk.ErrAuthFailed.Error() || said == needsScheme
}
