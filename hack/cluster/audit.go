package cluster

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
)

// auditPolicy leaves out the nodes' and the harness's busiest traffic.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
- level: None
  namespaces: [kube-node-lease]
- level: None
  resources: [{resources: [pods/status, nodes/status]}]
- level: Metadata
`

func (c *Cluster) auditArgs() ([]string, error) {
	if !c.opts.Audit {
		return nil, nil
	}
	policy := c.path("audit-policy.yaml")
	args := []string{
		"--audit-policy-file=" + policy, "--audit-log-path=" + c.path("audit.log"), "--audit-log-maxsize=100000",
	}
	return args, os.WriteFile(policy, []byte(auditPolicy), 0o600)
}

// Call is one request in the audit log.
type Call struct {
	Verb       string `json:"verb"`
	RequestURI string `json:"requestURI"`
	UserAgent  string `json:"userAgent"`
	User       struct {
		Name string `json:"username"`
	} `json:"user"`
	Object struct {
		Resource    string `json:"resource"`
		Subresource string `json:"subresource"`
	} `json:"objectRef"`
}

// Audit starts to follow the audit log, which [Options.Audit] turns on. Each
// call of the function returns the requests that have been answered since the
// last, of the clients whose user agent contains the given text.
func (c *Cluster) Audit(agent string) (next func() ([]Call, error), err error) {
	info, err := os.Stat(c.path("audit.log"))
	if err != nil {
		return nil, err
	}
	offset := info.Size()
	return func() (calls []Call, err error) {
		file, err := os.Open(c.path("audit.log"))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		lines := bufio.NewReader(io.NewSectionReader(file, offset, 1<<62))
		for {
			line, err := lines.ReadBytes('\n')
			if errors.Is(err, io.EOF) {
				return calls, nil // A line that is half written is read next time.
			}
			var call Call
			if err = errors.Join(err, json.Unmarshal(line, &call)); err != nil {
				return nil, err
			}
			offset += int64(len(line))
			if strings.Contains(call.UserAgent, agent) {
				calls = append(calls, call)
			}
		}
	}, nil
}
