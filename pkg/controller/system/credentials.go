package system

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Credential is what a template shows of a password or a token. It never has the value.
type Credential struct {
	// Given is set if the server is given one, wherever that is kept.
	Given bool
	// Ref is nil unless it is in a key of a Secret.
	Ref *v1alpha1.SecretKeyRef
}

// Source is the credential as a driver's spec names it, or nil if it is in no Secret.
func (c Credential) Source() *v1alpha1.CredentialSource {
	if c.Ref == nil {
		return nil
	}
	return &v1alpha1.CredentialSource{SecretKeyRef: c.Ref}
}

// Or is the first credential that is in a Secret, or else one that is given if any is.
func (c Credential) Or(other Credential) Credential {
	return Credential{Given: c.Given || other.Given, Ref: cmp.Or(c.Ref, other.Ref)}
}

// InSecret is a credential at a reference, which may be nil.
func InSecret(ref *v1alpha1.SecretKeyRef) Credential { return Credential{Given: ref != nil, Ref: ref} }

// Credential follows options, named as for Value, to the Secret behind the first that has one.
// A variable may also end in _FILE, and name a mounted file. Where the container has none
// of them, an init container may, which then writes the server's configuration.
func (e *Evidence) Credential(names ...string) Credential {
	found := e.ownCredential(names)
	for _, initializer := range e.Initializers() {
		if !found.Given {
			found = InSecret(initializer.ownCredential(names).Ref)
		}
	}
	return found
}

func (e *Evidence) ownCredential(names []string) (found Credential) {
	for _, name := range names {
		found = found.Or(InSecret(e.SecretEnv(name)))
		if file := e.Value(name + "_FILE"); file != "" {
			found = found.Or(Credential{Given: true, Ref: e.SecretAt(file)})
		}
		found = found.Or(e.credentialIn(e.written(name)))
	}
	return found
}

// CredentialAfter is the credential that follows a word in the command or its scripts,
// as where a script writes a configuration.
func (e *Evidence) CredentialAfter(word string) Credential {
	value, _ := e.afterWord(word)
	return e.credentialIn(value)
}

// readsFile matches a shell's ways to take a value from a file.
var readsFile = regexp.MustCompile(`^\$\(\s*(?:cat\s|<)\s*"?([^\s")]+)"?\s*\)$`)

// credentialIn follows a value that is nothing but a variable, or the content of a file.
func (e *Evidence) credentialIn(value string) Credential {
	found := Credential{Given: value != ""}
	if parts := readsFile.FindStringSubmatch(value); parts != nil {
		found.Ref = e.SecretAt(e.expand(parts[1]))
	}
	if parts := reference.FindStringSubmatch(value); parts != nil && parts[0] == value {
		name := parts[1] + parts[2] + parts[4]
		found.Ref = cmp.Or(e.SecretEnv(name), e.SecretAt(e.Value(name+"_FILE")))
		if _, plain := e.LookupEnv(name); !plain {
			found.Ref = cmp.Or(found.Ref, e.unseenSecretEnv(name))
		}
	}
	return found
}

// Username is the user that some options name, or nil. One that is in a Secret stays there.
func (e *Evidence) Username(names ...string) *v1alpha1.CredentialSource {
	if source := e.Credential(names...).Source(); source != nil {
		return source
	}
	public := e.Only(func(f File) bool { return f.Kind != Secret })
	if name := public.Value(names...); name != "" && !strings.Contains(name, "$") {
		return User(name)
	}
	return nil
}

// User is a username that is no secret.
func User(name string) *v1alpha1.CredentialSource { return &v1alpha1.CredentialSource{Value: name} }

// BasicAuth finds a mounted Secret that has the keys username and password.
func (e *Evidence) BasicAuth() (username *v1alpha1.CredentialSource, password Credential) {
	for _, f := range e.Files() {
		data := e.Read(f.Kind, f.Source)
		if f.Kind == Secret && len(data[corev1.BasicAuthUsernameKey]) > 0 && len(data[corev1.BasicAuthPasswordKey]) > 0 {
			username = InSecret(&v1alpha1.SecretKeyRef{Name: f.Source, Key: corev1.BasicAuthUsernameKey}).Source()
			return username, InSecret(&v1alpha1.SecretKeyRef{Name: f.Source, Key: corev1.BasicAuthPasswordKey})
		}
	}
	return nil, Credential{}
}

// OtherLogins lists what else in the container may let a driver in, going by the names of its variables and files
// alone. Only a probe can tell whether one does. Each password gets the username that is set beside it, or else the
// given one, which may be nil.
func (e *Evidence) OtherLogins(username *v1alpha1.CredentialSource) (logins []v1alpha1.Credentials) {
	var names []string
	for _, v := range e.Container.Env {
		names = append(names, strings.TrimSuffix(v.Name, "_FILE"))
	}
	for _, from := range e.Container.EnvFrom {
		if from.SecretRef == nil {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(e.Read(Secret, from.SecretRef.Name))) {
			names = append(names, from.Prefix+key)
		}
	}
	add := func(name string, secret Credential, user *v1alpha1.CredentialSource) {
		switch {
		case secret.Ref == nil || HasWord(name, "keystore", "truststore", "key", "jwt"):
		case HasWord(name, "token"):
			logins = append(logins, v1alpha1.Credentials{Token: secret.Source()})
		case HasWord(name, "password", "pass", "passwd", "auth"):
			logins = append(logins, v1alpha1.Credentials{Username: cmp.Or(user, username), Password: secret.Source()})
		}
	}
	for _, name := range names {
		stem := name[:strings.LastIndex(name, "_")+1]
		add(name, e.Credential(name), e.Username(stem+"USERNAME", stem+"USER"))
	}
	user, password := e.BasicAuth()
	add(corev1.BasicAuthPasswordKey, password, user)
	for _, f := range e.Files() {
		add(f.Name, InSecret(f.Ref()), nil)
	}
	return logins
}
