package manifest

import (
	"bytes"
	"regexp"
	"strings"
)

// helmLine starts a line that Helm prints around its manifests.
// Such a line is not indented, so it is never part of an object.
// An error of Helm's is not among them, since the manifests may then be incomplete.
var helmLine = regexp.MustCompile(`^(` + strings.Join([]string{
	// A chart from a registry.
	`Pulled: `, `Digest: sha`,
	// Warnings and logs, after 2>&1.
	`WARNING: `, `Warning: `, `\w+\.go:\d+: `, `(time=\S+ )?level=(DEBUG|INFO|WARN) `, `[IW]\d{4} [\d:.]+ `,
	// --dependency-update.
	`Hang tight while we grab`, `Getting updates for unmanaged`, `\.\.\.Successfully got an update`, `Update Complete\.`,
	`Saving \d+ charts`, `Downloading \S+ from repo`, `Already downloaded `, `Dependency \S+ did not declare`,
	`Deleting outdated charts`,
	// install --dry-run, upgrade --dry-run and get all.
	`Release "[^"]+" (has been upgraded|does not exist)`,
	`(NAME|LAST DEPLOYED|NAMESPACE|STATUS|REVISION|DESCRIPTION|CHART|VERSION|APP_VERSION|APPLY_METHOD|TEST SUITE|HOOKS|MANIFEST):(\s|$)`,
}, "|") + `)`)

// A section of Helm's is free text. It ends wherever a manifest may start, so that none is lost in it.
var (
	helmSectionStart = regexp.MustCompile(`^(NOTES|USER-SUPPLIED VALUES|COMPUTED VALUES):\s*$`)
	helmSectionEnd   = regexp.MustCompile(`^(---\s*$|--- +#|apiVersion:)`)
)

// withoutHelmLines empties the lines that are Helm's own. The others keep their numbers.
func withoutHelmLines(data []byte) []byte {
	kept := make([]byte, 0, len(data))
	inSection := false
	for line := range bytes.Lines(data) {
		inSection = helmSectionStart.Match(line) || (inSection && !helmSectionEnd.Match(line))
		if inSection || (line[0] != ' ' && helmLine.Match(line)) {
			line = []byte("\n")
		}
		kept = append(kept, line...)
	}
	return kept
}
