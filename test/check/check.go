// Package check has the assertions and the polling loop that the test suites share.
//
// The comparisons return an error, so that each serves both NoError and a Poller.
package check

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// NoError ends the test if err is not nil.
func NoError(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Must returns value, and panics if err is not nil.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// True returns an error if condition is false.
func True(condition bool) error {
	if !condition {
		return errors.New("the condition is false")
	}
	return nil
}

// Equal returns an error if got differs from expected.
func Equal[T comparable](got, expected T) error {
	if got != expected {
		return fmt.Errorf("got %+v, expected %+v", got, expected)
	}
	return nil
}

// Contains returns an error if text lacks any of substrings.
func Contains(text string, substrings ...string) error {
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			return fmt.Errorf("expected %q in: %s", substring, text)
		}
	}
	return nil
}
