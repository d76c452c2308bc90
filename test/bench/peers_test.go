package bench

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/llm-resilience/operator/test/sidecartest"
)

// startNginx runs a plain proxy that reads nothing and keeps bodies in memory: the baseline.
func startNginx(b *testing.B, upstream string) proxy {
	address, directory := sidecartest.Loopback(b).FindFreeAddress(), b.TempDir()
	scheme, host, _ := strings.Cut(upstream, "://")
	config := fmt.Sprintf(`daemon off; master_process off; pid %[1]s/pid; events { worker_connections 4096; }
http {
	access_log off; keepalive_requests 1000000; client_max_body_size 0; client_body_buffer_size 16m;
	client_body_temp_path %[1]s; proxy_temp_path %[1]s; fastcgi_temp_path %[1]s; uwsgi_temp_path %[1]s; scgi_temp_path %[1]s;
	upstream provider { server %[2]s; keepalive 64; keepalive_requests 1000000; }
	server {
		listen %[3]s;
		location / { proxy_pass %[4]s://provider; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off; }
	}
}`, directory, host, address, scheme)
	return startPeer(b, address, "nginx", "-e", "stderr", "-c", writeTempFile(b, "nginx.conf", []byte(config)))
}

// startTraefik runs Traefik with its retry and circuit breaker.
func startTraefik(b *testing.B, upstream string) proxy {
	if _, err := exec.LookPath("traefik"); err != nil {
		b.Skip("traefik is not on PATH")
	}
	address := sidecartest.Loopback(b).FindFreeAddress()
	routes := fmt.Sprintf(`http:
  routers: {all: {rule: 'PathPrefix("/")', service: provider, middlewares: [retry, breaker]}}
  middlewares:
    retry: {retry: {attempts: 3}}
    breaker: {circuitBreaker: {expression: "NetworkErrorRatio() > 0.5"}}
  services: {provider: {loadBalancer: {servers: [{url: %q}]}}}
`, upstream)
	return startPeer(b, address, "traefik", "--entrypoints.web.address="+address, "--global.checknewversion=false",
		"--global.sendanonymoususage=false", "--providers.file.filename="+writeTempFile(b, "routes.yaml", []byte(routes)))
}

// loopbackPreload makes Node listen on loopback, which Portkey has no flag for.
const loopbackPreload = `data:text/javascript,import net from "node:net"; const listen = net.Server.prototype.listen;` +
	`net.Server.prototype.listen = function (port, ...rest) { return listen.call(this, port, "127.0.0.1", rest.pop()) }`

// startPortkey runs Portkey's gateway with retries.
func startPortkey(b *testing.B, upstream string) proxy {
	script := os.Getenv("PORTKEY")
	if script == "" {
		b.Skip("PORTKEY does not name build/start-server.js of the npm package @portkey-ai/gateway")
	}
	address := sidecartest.Loopback(b).FindFreeAddress()
	_, port, _ := strings.Cut(address, ":")
	p := startPeer(b, address, "node", "--import", loopbackPreload, script, "--headless", "--port="+port)
	p.header = map[string]string{
		"X-Portkey-Config": fmt.Sprintf(`{"provider":"openai","api_key":"key","custom_host":"%s/v1","retry":{"attempts":2}}`, upstream),
	}
	return p
}
