#pragma once

#include <memory>
#include <span>
#include <string>

#include "model/request.hpp"
#include "model/texts.hpp"
#include "wire/reply_decoder.hpp"

namespace inferometer::engine {

std::shared_ptr<const Texts> texts_of(const Request& request);

std::shared_ptr<const Texts> with_reply(Texts asked, const wire::Reply& reply,
                                        std::span<const std::string> secrets);

}  // namespace inferometer::engine
