#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct ssl_ctx_st;
struct ssl_session_st;
struct ssl_st;

namespace inferometer::net {

struct TlsClientOptions {
  std::string host;     // Sent as the server's name, and checked against its certificate.
  std::string ca_path;  // Empty: the system's authorities.
  bool verify = true;
  std::string cert_path, key_path;  // A client certificate. Without `key_path`, one file holds both.
};

// Settings shared by sessions, on any thread. The factories throw Error.
class TlsContext {
 public:
  static TlsContext client(const TlsClientOptions& options);
  static TlsContext server(const std::string& cert_path, const std::string& key_path);

 private:
  friend class TlsSession;
  std::shared_ptr<ssl_ctx_st> context_;
  std::string host_;  // Empty for a server.
};

// What a server last gave to shorten later handshakes; null at first. For one thread.
using TlsTicket = std::shared_ptr<ssl_session_st>;

// One connection's TLS, on bytes in memory: the socket stays ours, and with it the receive timestamps.
class TlsSession {
 public:
  enum class State : std::uint8_t { handshaking, open, closed, failed };

  // A client resumes from `ticket`, and renews it.
  explicit TlsSession(const TlsContext& context, TlsTicket* ticket = nullptr);

  void accept_ciphertext(std::string_view bytes);
  // Advances the handshake, then decrypts into `buffer`. Empty when there is no more for now.
  std::string_view read(std::span<char> buffer);
  void write(std::string_view plaintext);  // Only while open.
  // Moves the bytes that must go to the peer to the end of `out`.
  void take_ciphertext(std::string& out);

  State state() const { return state_; }
  const std::string& failure() const { return failure_; }

 private:
  void note_result(int result);

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  State state_ = State::handshaking;
  std::string failure_;
};

}  // namespace inferometer::net
