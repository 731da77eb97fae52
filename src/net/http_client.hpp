#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/record.hpp"
#include "net/address.hpp"
#include "net/event_loop.hpp"
#include "net/stream.hpp"
#include "net/tls.hpp"

namespace inferometer::net {

struct Endpoint {
  std::vector<Address> addresses;  // The server's, or its proxy's.
  std::size_t sharing = 1;     // The first so many share the load. Any other is tried only when one fails.
  std::string tunnel_request;  // Empty without a proxy.
  std::optional<TlsContext> tls;
  Duration connect_timeout = 30s;
  // uvicorn, beneath vLLM and SGLang, closes a connection after 5 idle seconds. One reused just then fails.
  Duration max_idle = 4s;
};

// The error type for a connection that this machine had no port or descriptor for.
constexpr std::string_view client_limit_error = "ClientLimitError";

class HttpConnection;

// One request and its reply. It ends with `on_complete`, `on_failure` or HttpClient::abort, and must live
// until then. No call comes from inside HttpClient::send but `on_sent`.
class HttpExchange {
 public:
  virtual ~HttpExchange() = default;

  virtual std::string_view request_bytes() const = 0;

  // Whether the next bytes of its reply must end a pause of the loop. Asked again after each read.
  virtual bool is_urgent() const { return false; }

  virtual void on_connected(const ConnectTimes& /*times*/) {}
  virtual void on_resend() {}  // The pooled connection had been closed, so it goes again on a new one.
  virtual void on_sent(Instant /*at*/) {}
  virtual void warm_up() const {}                         // As for a Stream's handler.
  virtual void on_receipt(const Receipt& /*receipt*/) {}  // Before the calls that those bytes cause.
  virtual void on_status(int /*status*/) {}
  virtual void on_header(std::string_view /*name*/, std::string_view /*value*/) {}
  virtual void on_body(std::string_view /*bytes*/) {}
  virtual void on_complete(Instant at) = 0;
  virtual void on_failure(RequestError error, Instant at) = 0;

 private:
  friend class HttpClient;
  friend class HttpConnection;
  HttpConnection* connection_ = nullptr;
};

// HTTP/1.1 to one server over a keep-alive pool that grows as needed, on one event loop.
class HttpClient {
 public:
  // It keeps to one of the addresses for as long as that takes connections.
  HttpClient(EventLoop& loop, Endpoint endpoint, std::size_t address);
  ~HttpClient();

  void send(HttpExchange& exchange);
  // Opens a new connection. An exchange without request bytes completes then, and leaves it in the pool.
  void open(HttpExchange& exchange);
  // Closes those that will have been idle for too long after `time`.
  void close_stale(Duration time);
  // Drops the connection, which tells the server to stop. `exchange` gets no further call.
  void abort(HttpExchange& exchange);

  const Endpoint& endpoint() const { return endpoint_; }
  std::size_t connections() const { return busy_.size() + idle_.size(); }
  std::size_t idle() const { return idle_.size(); }

 private:
  friend class HttpConnection;
  using Pool = std::list<std::shared_ptr<HttpConnection>>;

  void connect(HttpExchange& exchange, std::size_t address, std::size_t addresses_left);
  bool is_stale(const HttpConnection& connection, Instant time) const;
  void keep(HttpConnection& connection);
  void discard(HttpConnection& connection);

  EventLoop& loop_;
  Endpoint endpoint_;
  std::size_t working_address_;
  TlsTicket ticket_;
  bool has_connected_ = false;
  Pool busy_, idle_;  // The connection that has been idle longest is first.
};

}  // namespace inferometer::net
