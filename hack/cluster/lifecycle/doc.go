// Package lifecycle tests from outside that a cluster leaves nothing behind,
// however it ends.
package lifecycle
