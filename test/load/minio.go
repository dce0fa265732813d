package load

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	minioPort  = 9000
	loadBucket = "/load"
)

type minIO struct{ login Login }

// NewMinIO writes objects, each of which MinIO acknowledges once a write quorum of drives has it.
func NewMinIO(_ context.Context, login Login) System { return minIO{login} }

// send signs a request with AWS Signature Version 4, and leaves its body out of the signature.
func (m minIO) send(ctx context.Context, method, host, path string, query url.Values, body string) ([]byte, error) {
	const (
		algorithm = "AWS4-HMAC-SHA256"
		payload   = "UNSIGNED-PAYLOAD"
		signed    = "host;x-amz-content-sha256;x-amz-date"
	)
	now := time.Now().UTC().Format("20060102T150405Z")
	scope := now[:8] + "/us-east-1/s3/aws4_request"
	headers := fmt.Sprintf("host:%s:%d\nx-amz-content-sha256:%s\nx-amz-date:%s\n", host, minioPort, payload, now)
	canonical := strings.Join([]string{method, path, query.Encode(), headers, signed, payload}, "\n")
	toSign := fmt.Sprintf("%s\n%s\n%s\n%x", algorithm, now, scope, sha256.Sum256([]byte(canonical)))
	signature := []byte("AWS4" + m.login.Password)
	for _, text := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(text))
		signature = mac.Sum(nil)
	}
	authorization := fmt.Sprintf("%s Credential=%s/%s, SignedHeaders=%s, Signature=%x",
		algorithm, m.login.Username, scope, signed, signature)
	header := http.Header{"Authorization": {authorization}, "X-Amz-Content-Sha256": {payload}, "X-Amz-Date": {now}}
	return api{port: minioPort, header: header, tls: m.login.TLS}.send(ctx, method, host, path+"?"+query.Encode(), body)
}

func (m minIO) Prepare(ctx context.Context, host string) error {
	reply, err := m.send(ctx, http.MethodPut, host, loadBucket, nil, "")
	if strings.Contains(string(reply), "BucketAlreadyOwnedByYou") {
		return nil
	}
	return err
}

func (m minIO) Write(ctx context.Context, host, key string) error {
	_, err := m.send(ctx, http.MethodPut, host, loadBucket+"/"+key, nil, key)
	return err
}

func (m minIO) Keys(ctx context.Context, host string) (keys []string, _ error) {
	query := url.Values{"list-type": {"2"}}
	for {
		reply, err := m.send(ctx, http.MethodGet, host, loadBucket, query, "")
		if err != nil {
			return nil, err
		}
		var page struct {
			Keys []string `xml:"Contents>Key"`
			Next string   `xml:"NextContinuationToken"`
		}
		if err := xml.Unmarshal(reply, &page); err != nil {
			return nil, err
		}
		keys = append(keys, page.Keys...)
		if page.Next == "" {
			return keys, nil
		}
		query.Set("continuation-token", page.Next)
	}
}

func (minIO) Leads(context.Context, string) bool { return false }

func (m minIO) Size(ctx context.Context, hosts []string) (int, error) {
	reply, err := m.send(ctx, http.MethodGet, hosts[0], "/minio/admin/v3/info", nil, "")
	if err != nil {
		return 0, err
	}
	var info struct{ Servers []struct{} }
	err = json.Unmarshal(reply, &info)
	return len(info.Servers), err
}
