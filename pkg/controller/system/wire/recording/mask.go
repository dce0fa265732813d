package recording

import "regexp"

const (
	secretName = `[\w.-]*(?:password|passwd|passphrase|secret|token|credential|(?:private|api|access)[_-]?key)[\w.-]*`
	masked     = "[redacted]"
)

// masks find the credentials that a system has in its own settings, such as Patroni's for replication.
var masks = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	// A string in JSON, under a name that says what it is.
	{regexp.MustCompile(`(?i)("` + secretName + `"\s*:\s*")(?:[^"\\]|\\.)+"`), `${1}` + masked + `"`},
	// A setting in a connection string or a command line.
	{regexp.MustCompile(`(?i)(` + secretName + `=)(?:'[^'"]*'|\\"[^"\\]*\\"|[^\s"\\&;]+)`), `${1}` + masked},
	// The password in a URL.
	{regexp.MustCompile(`(://[^\s"\\/:@]*:)[^\s"\\/@]+@`), `${1}` + masked + `@`},
}

// mask leaves out of a reply what looks like a credential, since recordings are made to be shared.
func mask(text string) string {
	for _, m := range masks {
		text = m.pattern.ReplaceAllString(text, m.replacement)
	}
	return text
}
