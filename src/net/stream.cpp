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
  tell_sleeper();
  const Instant time = now();
  decrypt({time, time, false});  // Starts the handshake.
}

void Stream::adopt(Descriptor accepted, const TlsContext* tls) {
  socket_ = std::move(accepted);
  if (tls != nullptr) tls_.emplace(*tls);
  watch();
}

void Stream::watch() {
  if (!loop_.poller().watch(socket_.get(), *this, Interest::writable)) fail_later(Cause::connect, errno);
  tell_sleeper();
}

void Stream::read_promptly(bool promptly) {
  if (std::exchange(is_prompt_, promptly) != promptly) tell_sleeper();
}

void Stream::tell_sleeper() {
  if (socket_)
    loop_.sleeper().wake_for(socket_.get(), is_prompt_ || !open_, is_write_blocked_ || !tcp_ready_);
}

void Stream::become_open() {
  open_ = true;
  tell_sleeper();
  handler_.on_open();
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
  if (socket_) {
    loop_.sleeper().wake_for(socket_.get(), false, false);
    loop_.poller().forget(socket_.get());
  }
  socket_ = {};
  deferred_timer_.cancel();
}

void Stream::reset() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  if (socket_) ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  close();
}

void Stream::warm_up() const {
  prefetch(*this);
  handler_.warm_up();
}

void Stream::on_ready() {
  if (!tcp_ready_) finish_connecting();
  if (socket_ && !unsent_.empty()) flush();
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
  loop_.poller().await(socket_.get(), Interest::bytes);
  tell_sleeper();
  if (!tls_) become_open();
}

void Stream::on_received(const Received& received) {
  const Instant read_at = now();
  const std::string_view bytes = received.bytes;
  if (bytes.empty()) {
    const int error = received.error;
    end(error == 0 ? Closure{Cause::peer, read_at}
                   : Closure{Cause::socket, read_at, error, describe_errno(error)});
    return;
  }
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
    if (!open_ && tls_->state() == TlsSession::State::open) become_open();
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
    if (!unsent_.empty()) loop_.poller().await(socket_.get(), Interest::writable);
    if (std::exchange(is_write_blocked_, !unsent_.empty()) == unsent_.empty()) tell_sleeper();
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
