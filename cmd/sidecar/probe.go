package main

import (
	"fmt"
	"net/http"
	"time"
)

// probeHealth is the startup probe. A service mesh redirects the kubelet's own HTTP probe to a proxy that
// may start only after the sidecar has.
func probeHealth(adminListen string) error {
	// A transport of its own keeps the app's HTTP_PROXY out of it. An address with no host is this machine.
	client := http.Client{Transport: &http.Transport{}, Timeout: time.Second}
	response, err := client.Get("http://" + adminListen + "/healthz")
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("/healthz returned %s", response.Status)
	}
	return nil
}
