package fakeprovider_test

import (
	"net/http"
	"testing"

	"github.com/llm-resilience/operator/test/fakeprovider"
	"github.com/llm-resilience/operator/test/recordings"
)

func TestValidator_AgreesWithRecordedVendors(t *testing.T) {
	for _, exchange := range recordings.Load(t) {
		validate := fakeprovider.Validate
		if exchange.IsCompatible() {
			validate = fakeprovider.ValidateCompatible
		}
		err := validate(exchange.API(), exchange.Model(), exchange.Request)
		if exchange.Status == http.StatusOK && err != nil {
			t.Errorf("%s: the vendor accepted it, and the validator says: %v", exchange.ID, err)
		}
		if exchange.Status == http.StatusBadRequest && !exchange.IsCompatible() && err == nil {
			t.Errorf("%s: the validator accepts it, and the vendor said: %s", exchange.ID, exchange.Response)
		}
	}
}
