package upstream

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
)

// DescribeError formats a transport error for the log. The errors of net/http quote the server's bytes, which may
// echo the prompt, so only kinds that cannot are kept.
func DescribeError(err error) string {
	if opError, ok := errors.AsType[*net.OpError](err); ok && opError.Op != "proxyconnect" {
		return opError.Error()
	}
	if certificateError, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificateError.Error()
	}
	for _, known := range []error{io.EOF, io.ErrUnexpectedEOF, context.DeadlineExceeded, errExpansionLimit, ErrUnknownEncoding} {
		if errors.Is(err, known) {
			return known.Error()
		}
	}
	if netError, ok := errors.AsType[net.Error](err); ok && netError.Timeout() {
		return "the connection timed out"
	}
	return "the connection failed, or the response is not valid HTTP"
}
