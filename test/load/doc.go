// Package load keeps clients writing to a real system while it is disrupted,
// and checks afterwards that nothing acknowledged was lost.
package load
