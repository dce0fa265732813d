package configs

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/controller/core/restarton"
)

// describe gives an object's digest, and the time at which its data was last written as far as it says.
// A Secret's digest has a secret key, so that nobody who can read a roster can test a guess against it.
func describe(
	ctx context.Context, object metav1.Object, from *Key,
) (digest restarton.Digest, changedAt time.Time, err error) {
	var data, key []byte
	switch object := object.(type) {
	case *corev1.ConfigMap:
		data, err = json.Marshal(corev1.ConfigMap{Data: object.Data, BinaryData: object.BinaryData})
	case *corev1.Secret:
		if key, err = from.get(ctx); err != nil {
			return digest, changedAt, err
		}
		digest.Key = fmt.Sprintf("%.4x", sha256.Sum256(key))
		data, err = json.Marshal(corev1.Secret{Data: object.Data})
	}
	sum := hmac.New(sha256.New, key)
	sum.Write(fmt.Appendf(data, "%s/%s", object.GetNamespace(), object.GetName()))
	digest.Sum = fmt.Sprintf("%.8x", sum.Sum(nil))
	return digest, lastWritten(object), err
}

// lastWritten is too late if the same manager has changed metadata since, which costs a restart at worst.
func lastWritten(object metav1.Object) (last time.Time) {
	for _, entry := range object.GetManagedFields() {
		var fields map[string]json.RawMessage
		if entry.Time == nil || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		if (fields["f:data"] != nil || fields["f:binaryData"] != nil || fields["f:stringData"] != nil) &&
			entry.Time.After(last) {
			last = entry.Time.Time
		}
	}
	return last
}
