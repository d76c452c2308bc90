package models

import (
	"strings"
	"testing"
)

func TestTable_EachRowHasSourceAndIsReachable(t *testing.T) {
	for _, row := range table {
		if row.source == "" {
			t.Errorf("the row %q names no source", row.prefixes)
		}
		for prefix := range strings.FieldsSeq(row.prefixes) {
			got := GetCapabilities(strings.TrimSuffix(prefix, "$"))
			if got.Rules != row.rules || got.Efforts != row.efforts || got.MaxOutput != row.maxOutput || got.Rejected != row.rejected {
				t.Errorf("an earlier row shadows %q", prefix)
			}
		}
	}
}
