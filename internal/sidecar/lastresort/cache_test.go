package lastresort

import "testing"

func TestCache_EvictsLeastRecentlyUsed(t *testing.T) {
	response := entry{body: make([]byte, 1000)}
	cache := NewCache(int64(3 * response.size()))
	for _, index := range []uint64{1, 2, 3, 1, 1, 4} {
		cache.put(Key{path: index}, response)
	}
	for index, expected := range map[uint64]bool{1: true, 2: false, 3: true, 4: true} {
		if _, got := cache.get(Key{path: index}); got != expected {
			t.Errorf("response %d is kept: %v, expected %v", index, got, expected)
		}
	}
}
