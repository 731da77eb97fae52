#include "sim/server/server.hpp"

#include <fmt/core.h>

#include <list>
#include <unordered_map>

#include "net/listener.hpp"
#include "sim/server/routes.hpp"

namespace inferometer::sim {

class Server::Implementation final : private Connection::Owner {
 public:
  explicit Implementation(Settings settings)
      : limits_{static_cast<std::size_t>(settings.max_request_bytes), settings.idle_timeout} {
    if (!settings.ssl_certfile.empty())
      tls_ = net::TlsContext::server(settings.ssl_certfile, settings.ssl_keyfile);
    // Listening comes first, so that a second simulator on the same port fails before it empties the log.
    listen(settings.host, settings.port);
    const HttpSettings& http = settings.http;
    pod_headers_ = http.pod_header + http.namespace_header;
    if (!http.pod_header.empty()) {
      pod_headers_ += fmt::format("x-inference-port: {}\r\n", listeners_.front().address().port());
    }
    model_.emplace(loop_, std::move(settings));
  }

  std::string url() const { return (tls_ ? "https://" : "http://") + listeners_.front().address().text(); }

  void run() {
    net::prefer_low_latency();
    loop_.run();
    listeners_.clear();
    while (!connections_.empty()) connections_.begin()->second->close();
    model_->finish_log();
  }

  void stop() { loop_.stop(); }

 private:
  void listen(const std::string& host, std::uint16_t port) {
    const bool is_localhost = host == "localhost" || host == "127.0.0.1";
    add_listener(is_localhost ? "127.0.0.1" : host, port);
    if (!is_localhost) return;
    try {
      add_listener("::1",
                   listeners_.front().address().port());  // Some clients try only this for "localhost".
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): many containers have no IPv6.
    }
  }

  void add_listener(const std::string& host, std::uint16_t port) {
    listeners_.emplace_back(loop_, net::resolve(host, port).front(),
                            [this](Descriptor socket) { accept(std::move(socket)); });
  }

  void accept(Descriptor socket) {
    Connection::Owner& owner = *this;
    const auto connection =
        std::make_shared<Connection>(loop_, owner, limits_, std::move(socket), tls_ ? &*tls_ : nullptr);
    connections_.emplace(connection.get(), connection);
  }

  void on_request(Connection& connection, HttpRequest request) override {
    connection.add_headers(pod_headers_);
    if (model_->settings().http.request_id_headers) {
      const std::string made_up = fmt::format("{:016x}", model_->next_reply_number());
      connection.add_headers(fmt::format("x-request-id: {}\r\n", request.request_id.value_or(made_up)));
    }
    route(*model_, connection, std::move(request));
  }

  void on_closed(Connection& connection) override {
    loop_.retire(std::move(connections_.extract(&connection).mapped()));
  }

  net::EventLoop loop_;
  Connection::Limits limits_;
  std::optional<net::TlsContext> tls_;
  std::list<net::Listener> listeners_;
  std::string pod_headers_;
  std::optional<Model> model_;
  std::unordered_map<Connection*, std::shared_ptr<Connection>> connections_;
};

Server::Server(Settings settings) {
  net::allow_many_descriptors();
  implementation_ = std::make_unique<Implementation>(std::move(settings));
  url_ = implementation_->url();
}

Server::~Server() = default;

std::string Server::url() const { return url_; }
void Server::run() { implementation_->run(); }
void Server::stop() { implementation_->stop(); }

}  // namespace inferometer::sim
