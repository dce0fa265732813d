package framework

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// AwaitEvent waits for an Event whose message contains the given text.
func (e *Env) AwaitEvent(eventType string, reason v1alpha1.Reason, text string) {
	e.T.Helper()
	e.Eventually("an Event says "+text, func() error {
		options := metav1.ListOptions{FieldSelector: "type=" + eventType + ",reason=" + string(reason)}
		events, err := e.Kube.CoreV1().Events(e.Namespace).List(e.T.Context(), options)
		if err != nil {
			return err
		}
		hasText := func(event corev1.Event) bool { return strings.Contains(event.Message, text) }
		return Unless(slices.ContainsFunc(events.Items, hasText), "there are %v", events.Items)
	})
}
