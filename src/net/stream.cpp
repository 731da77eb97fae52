#include "net/stream.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/error.hpp"
#include "base/prefetch.hpp"

namespace inferometer::net {

using Cause = Closure::Cause;

Stream::Stream(EventLoop& loop, Handler& handler)
    : loop_{loop}, handler_{handler}, deferred_timer_{loop.timers(), [this] { end(Closure{deferred_}); }} {}

void Stream::connect(const Address& address) {
  socket_ = open_tcp_socket(address.storage.ss_family);
  if (!socket_ || (::connect(socket_.get(), address.get(), address.size) != 0 && errno != EINPROGRESS)) {
    fail_later(Cause::connect, errno);
    return;
  }
  watch();
}

void Stream::secure(const TlsContext& tls, TlsTicket& ticket) {
  tls_.emplace(tls, &ticket);
  open_ = false;
  const Instant time = now();
  decrypt({time, time, false});  // Starts the handshake.
}

void Stream::adopt(Descriptor accepted, const TlsContext* tls) {
  socket_ = std::move(accepted);
  if (tls != nullptr) tls_.emplace(*tls);
  watch();
}

void Stream::watch() {
  if (!loop_.watch(socket_.get(), *this)) fail_later(Cause::connect, errno);
}

void Stream::write(std::string_view bytes) {
  if (!socket_) return;
  owes_on_sent_ = true;
  if (tls_) {
    tls_->write(bytes);
    tls_->take_ciphertext(unsent_);
  } else if (unsent_.empty() && open_) {
    unsent_ = bytes.substr(send(bytes));
  } else {
    unsent_ += bytes;
  }
  flush();
}

void Stream::close() {
  socket_ = {};
  deferred_timer_.cancel();
}

void Stream::reset() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  if (socket_) ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  close();
}

void Stream::on_ready(const Readiness& readiness) {
  prefetch(*this);
  handler_.warm_up();
  if (socket_ && !tcp_ready_) finish_connecting();
  if (socket_ && (readiness.readable || readiness.hung_up)) read(readiness.hung_up);
  if (socket_ && readiness.writable) flush();
}

void Stream::finish_connecting() {
  int error = 0;
  socklen_t size = sizeof error;
  ::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  const Instant time = now();
  if (error != 0) {
    end({Cause::connect, time, error, describe_errno(error)});
    return;
  }
  tcp_ready_ = true;
  if (tls_) return;
  open_ = true;
  handler_.on_open();
}

// One read for each event, so that a fast stream cannot starve the others.
void Stream::read(bool hung_up) {
  const std::span<char> buffer = loop_.socket_buffer();
  const Received received = receive(socket_.get(), buffer);
  const int error = errno;
  const Instant read_at = now();
  if (received.size == 0) {
    end({Cause::peer, read_at});
    return;
  }
  if (received.size < 0) {
    if (error != EAGAIN) end({Cause::socket, read_at, error, describe_errno(error)});
    return;
  }
  const std::string_view bytes{buffer.data(), static_cast<std::size_t>(received.size)};
  if (hung_up || bytes.size() == buffer.size()) loop_.watch_again(socket_.get(), *this);
  const Instant at = received.stamp ? std::min(loop_.to_monotonic(*received.stamp), read_at) : read_at;
  const Receipt receipt{at, read_at, received.stamp.has_value(), std::max(loop_.lag(read_at), read_at - at)};
  if (tls_) {
    tls_->accept_ciphertext(bytes);
    decrypt(receipt);
  } else {
    handler_.on_data(bytes, receipt);
  }
}

void Stream::decrypt(const Receipt& receipt) {
  while (socket_) {
    const std::string_view plaintext = tls_->read(loop_.plaintext_buffer());
    if (!open_ && tls_->state() == TlsSession::State::open) {
      open_ = true;
      handler_.on_open();
    }
    if (plaintext.empty() || !socket_) break;
    handler_.on_data(plaintext, receipt);
  }
  if (!socket_) return;
  tls_->take_ciphertext(unsent_);
  flush();
  if (tls_->state() == TlsSession::State::closed) end({Cause::peer, receipt.at});
  if (tls_->state() == TlsSession::State::failed) end({Cause::tls, receipt.at, 0, tls_->failure()});
}

void Stream::flush() {
  if (!unsent_.empty() && tcp_ready_) {
    unsent_from_ += send(std::string_view{unsent_}.substr(unsent_from_));
    if (unsent_from_ >= unsent_.size() / 2) unsent_.erase(0, std::exchange(unsent_from_, 0));
    // A large request must not stay with every pooled connection.
    if (unsent_.empty() && unsent_.capacity() > 4096) unsent_.shrink_to_fit();
  }
  if (unsent_.empty() && std::exchange(owes_on_sent_, false)) handler_.on_sent(last_send_);
}

// After a failed write the read side says why, and may first give a reply that came early.
std::size_t Stream::send(std::string_view bytes) {
  last_send_ = now();
  const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  return sent > 0 ? static_cast<std::size_t>(sent) : 0;
}

void Stream::fail_later(Cause cause, int error_number) {
  socket_ = {};
  deferred_ = {cause, now(), error_number, describe_errno(error_number)};
  deferred_timer_.set(deferred_.at);
}

void Stream::end(const Closure& closure) {
  close();
  handler_.on_closed(closure);
}

}  // namespace inferometer::net
