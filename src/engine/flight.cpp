#include "engine/flight.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"

namespace inferometer::engine {

Flight::Flight(Owner& owner, const wire::Api& api, std::unique_ptr<Prepared> request, Instant anchor,
               Instant due, Instant start)
    : owner_{owner},
      request_{std::move(request)},
      decoder_{api, request_->record.bodies.has_value()},
      anchor_{anchor},
      latest_{start} {
  request_->record.due = due - anchor;
  request_->record.start = start - anchor;
}

void Flight::cancel(Instant at) { land(decoder_.cut_short(std::nullopt), at, Outcome::cancelled); }

void Flight::on_connected(const ConnectTimes& times) { request_->record.connect = times; }

void Flight::on_sent(Instant at) { request_->record.sent = at - anchor_; }

void Flight::on_receipt(const net::Receipt& receipt) {
  Record& record = request_->record;
  latest_ = std::max(latest_, receipt.at);
  record.read_lag = std::max(record.read_lag, receipt.read_at - latest_);
  record.kernel_timestamps = record.kernel_timestamps && receipt.from_kernel;
  owner_.on_received(receipt.read_at);
}

void Flight::on_status(int status) {
  decoder_.set_status(status);
  std::string{}.swap(request_->bytes);  // A long stream need not hold on to a long prompt.
}

void Flight::on_header(std::string_view name, std::string_view value) {
  if (equal_ignoring_case(name, "Content-Encoding") && !equal_ignoring_case(value, "identity")) {
    content_encoding_ = excerpt(value, 40);
  }
}

void Flight::on_body(std::string_view bytes) {
  if (!content_encoding_.empty()) {
    on_failure(
        {"ContentTypeError", "the reply is compressed with " + content_encoding_ + ", which cannot be timed"},
        latest_);
  } else if (!decoder_.feed(bytes, latest_ - anchor_)) {
    land(decoder_.cut_short(std::nullopt), latest_, Outcome::failure);
  }
}

void Flight::on_complete(Instant at) { land(decoder_.finish(), at, Outcome::success); }

void Flight::on_failure(RequestError error, Instant at) {
  land(decoder_.cut_short(std::move(error)), at, Outcome::failure);
}

void Flight::land(wire::Reply reply, Instant at, Outcome unless_failed) {
  auto landed = std::make_unique<Landed>(Landed{std::move(request_->record), std::move(reply)});
  landed->record.end = std::max(latest_, at) - anchor_;
  landed->record.outcome = landed->reply.error ? Outcome::failure : unless_failed;
  owner_.on_landed(*this, std::move(landed));
}

}  // namespace inferometer::engine
