#include "net/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <filesystem>
#include <new>

#include "base/authorities.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "url/url.hpp"

namespace inferometer::net {
namespace {

std::string take_openssl_error() {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return describe_errno(ERR_GET_REASON(code));
  const char* reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "unknown TLS error";
}

void check_loaded(int result, const std::string& path, const std::string& what, const std::string& hint) {
  if (result == 1) return;
  throw Error{
      Diagnostic{.file = path, .problem = "cannot load " + what + ": " + take_openssl_error(), .hint = hint}};
}

std::shared_ptr<SSL_CTX> new_context(const SSL_METHOD* method) {
  std::shared_ptr<SSL_CTX> context{SSL_CTX_new(method), SSL_CTX_free};
  if (!context) throw Error{"cannot set up TLS: " + take_openssl_error()};
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  // Without this, OpenSSL would stop to ask the terminal for a key's password.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return -1; });
  return context;
}

void load_identity(SSL_CTX* context, const std::string& cert_path, const std::string& key_path) {
  check_loaded(SSL_CTX_use_certificate_chain_file(context, cert_path.c_str()), cert_path, "the certificate",
               "it must be a PEM file");
  const std::string& key = key_path.empty() ? cert_path : key_path;
  const std::string hint = "it must be the certificate's own key, as PEM with no password";
  check_loaded(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM), key, "the private key",
               hint);
  check_loaded(SSL_CTX_check_private_key(context), key, "the private key", hint);
}

void load_authorities(SSL_CTX* context, const std::string& path) {
  if (path.empty()) {
    SSL_CTX_set_default_verify_paths(context);
    if (!first_variable({X509_get_default_cert_file_env()}).empty()) return;
    const auto bundle = authorities_in_place_of(X509_get_default_cert_file());
    if (bundle && SSL_CTX_load_verify_file(context, bundle->c_str()) != 1) ERR_clear_error();
    return;
  }
  const auto load = std::filesystem::is_directory(path) ? SSL_CTX_load_verify_dir : SSL_CTX_load_verify_file;
  check_loaded(load(context, path.c_str()), path, "the certificate authorities", "it must be a PEM file");
}

// Copies, since OpenSSL retires a session once it is used, or its connection ends without a farewell.
TlsTicket copy_of(const SSL_SESSION* session) { return {SSL_SESSION_dup(session), SSL_SESSION_free}; }

int keep_ticket(SSL* ssl, SSL_SESSION* session) {
  if (auto* ticket = static_cast<TlsTicket*>(SSL_get_app_data(ssl))) *ticket = copy_of(session);
  return 0;
}

}  // namespace

TlsContext TlsContext::client(const TlsClientOptions& options) {
  TlsContext result;
  result.context_ = new_context(TLS_client_method());
  result.host_ = options.host;
  SSL_CTX* context = result.context_.get();
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL_STORE);
  SSL_CTX_sess_set_new_cb(context, keep_ticket);
  if (!options.cert_path.empty()) load_identity(context, options.cert_path, options.key_path);
  if (options.verify) {
    load_authorities(context, options.ca_path);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  }
  return result;
}

TlsContext TlsContext::server(const std::string& cert_path, const std::string& key_path) {
  TlsContext result;
  result.context_ = new_context(TLS_server_method());
  load_identity(result.context_.get(), cert_path, key_path);
  return result;
}

TlsSession::TlsSession(const TlsContext& context, TlsTicket* ticket)
    : ssl_{SSL_new(context.context_.get()), SSL_free} {
  if (!ssl_) throw std::bad_alloc{};
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  if (context.host_.empty()) {
    SSL_set_accept_state(ssl_.get());
    return;
  }
  SSL_set_connect_state(ssl_.get());
  SSL_set_app_data(ssl_.get(), ticket);
  if (ticket != nullptr && *ticket) SSL_set_session(ssl_.get(), copy_of(ticket->get()).get());
  if (!address_bytes(context.host_).empty()) {
    X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl_.get()), context.host_.c_str());
  } else {
    SSL_set_tlsext_host_name(ssl_.get(), context.host_.c_str());
    SSL_set1_host(ssl_.get(), context.host_.c_str());
  }
}

void TlsSession::accept_ciphertext(std::string_view bytes) {
  BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size()));
}

std::string_view TlsSession::read(std::span<char> buffer) {
  if (state_ == State::handshaking) {
    const int result = SSL_do_handshake(ssl_.get());
    if (result == 1) state_ = State::open;
    note_result(result);
  }
  // Asking OpenSSL to read from nothing costs about as much as decrypting a token.
  const bool has_input = BIO_ctrl_pending(SSL_get_rbio(ssl_.get())) > 0 || SSL_has_pending(ssl_.get()) == 1;
  if (state_ != State::open || !has_input) return {};
  std::size_t size = 0;
  note_result(SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &size));
  return {buffer.data(), size};
}

void TlsSession::write(std::string_view plaintext) {
  std::size_t written = 0;
  note_result(SSL_write_ex(ssl_.get(), plaintext.data(), plaintext.size(), &written));
}

void TlsSession::take_ciphertext(std::string& out) {
  BIO* output = SSL_get_wbio(ssl_.get());
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(output, &bytes);
  if (size <= 0) return;
  out.append(bytes, static_cast<std::size_t>(size));
  static_cast<void>(BIO_reset(output));
}

void TlsSession::note_result(int result) {
  if (result == 1) return;
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return;
  if (error == SSL_ERROR_ZERO_RETURN) {
    state_ = State::closed;
    return;
  }
  state_ = State::failed;
  failure_ = take_openssl_error();
  const long verdict = SSL_get_verify_result(ssl_.get());
  if (verdict != X509_V_OK && SSL_get_verify_mode(ssl_.get()) != SSL_VERIFY_NONE) {
    failure_.append(": ").append(X509_verify_cert_error_string(verdict));
  }
}

}  // namespace inferometer::net
