package validation

import (
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// validateAccess checks the Secrets and keys that a driver names. The path is the driver's.
func validateAccess(path *field.Path, d v1alpha1.DriverSpec) field.ErrorList {
	own := d.Access
	errs := ifGiven(path.Child("credentialsSecret"), own.CredentialsSecret, validation.IsDNS1123Subdomain)
	if own.Credentials != nil {
		errs = append(errs, validateCredentials(path.Child("credentials"), own.Credentials, d.Login)...)
	}
	if own.Credentials != nil && own.CredentialsSecret != "" {
		errs = append(errs,
			field.Forbidden(path.Child("credentialsSecret"), "it is the short form of credentials; keep one of the two"))
	}
	if own.TLS != nil {
		errs = append(errs, validateTLS(path.Child("tls"), own.TLS)...)
	}
	return errs
}

func validateTLS(path *field.Path, own *v1alpha1.TLS) field.ErrorList {
	errs := invalid(path.Child("secretName"), own.SecretName, validation.IsDNS1123Subdomain(own.SecretName))
	errs = append(errs, ifGiven(path.Child("serverName"), own.ServerName, validation.IsDNS1123Subdomain)...)
	errs = append(errs, ifGiven(path.Child("clientSecretName"), own.ClientSecretName, validation.IsDNS1123Subdomain)...)
	errs = append(errs, ifGiven(path.Child("caKey"), own.CAKey, validation.IsConfigMapKey)...)
	errs = append(errs, ifGiven(path.Child("certKey"), own.CertKey, validation.IsConfigMapKey)...)
	return append(errs, ifGiven(path.Child("keyKey"), own.KeyKey, validation.IsConfigMapKey)...)
}

// validateCredentials requires what the driver cannot log in without, and refuses what it would not send.
func validateCredentials(path *field.Path, own *v1alpha1.Credentials, login v1alpha1.Login) field.ErrorList {
	byToken := login == v1alpha1.LoginPasswordOrToken && own.Token != nil
	sentinels := login == v1alpha1.LoginSentinels
	needsUsername := !byToken && !sentinels && login != v1alpha1.LoginOptionalUsername
	bySentinelUser := sentinels && own.SentinelUsername != nil
	var errs field.ErrorList
	for _, part := range []struct {
		name                   string
		source                 *v1alpha1.CredentialSource
		secret, used, required bool
	}{
		{name: "username", source: own.Username, used: !byToken, required: needsUsername},
		{name: "password", source: own.Password, secret: true, used: !byToken, required: !byToken},
		{name: "token", source: own.Token, secret: true, used: byToken},
		{name: "sentinelUsername", source: own.SentinelUsername, used: sentinels},
		{name: "sentinelPassword", source: own.SentinelPassword, secret: true, used: sentinels, required: bySentinelUser},
	} {
		at := path.Child(part.name)
		switch {
		case part.source == nil && part.required:
			errs = append(errs, field.Required(at, "this driver logs in with "+login.String()))
		case part.source != nil && !part.used:
			errs = append(errs, field.Forbidden(at, "this driver logs in with "+login.String()))
		case part.source != nil:
			errs = append(errs, validateCredentialSource(at, part.source, part.secret)...)
		}
	}
	return errs
}

// validateCredentialSource never quotes a value, which may be a password.
func validateCredentialSource(path *field.Path, source *v1alpha1.CredentialSource, secret bool) field.ErrorList {
	ref := source.SecretKeyRef
	switch {
	case secret && source.Value != "":
		const why = "whoever may read the spec could read it; put it in a Secret, and give secretKeyRef"
		return field.ErrorList{field.Forbidden(path.Child("value"), why)}
	case (ref == nil) == (source.Value == ""):
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, "give exactly one of value and secretKeyRef")}
	case ref == nil:
		return nil
	}
	errs := invalid(path.Child("secretKeyRef", "name"), ref.Name, validation.IsDNS1123Subdomain(ref.Name))
	return append(errs, invalid(path.Child("secretKeyRef", "key"), ref.Key, validation.IsConfigMapKey(ref.Key))...)
}

// ifGiven checks an optional field, unless it is left out.
func ifGiven(path *field.Path, value string, check func(string) []string) field.ErrorList {
	if value == "" {
		return nil
	}
	return invalid(path, value, check(value))
}
