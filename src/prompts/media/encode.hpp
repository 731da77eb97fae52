#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/random.hpp"
#include "model/plan/media.hpp"

// Each function here gives the bytes of a whole file.
namespace inferometer::workload {

void fill_with_noise(std::span<char> bytes, Rng& rng);

std::string encode_image(ImageFormat format, Resolution size, MediaContent content, Rng rng);

constexpr std::int64_t samples_per_second = 16'000;

// One channel of 16-bit samples.
std::string encode_wav(std::int64_t samples, MediaContent content, Rng rng);

// H.264, from the ffmpeg program. Both sides must be even. Throws Error if ffmpeg is missing or fails.
std::string encode_mp4(const VideoProfile& profile, MediaContent content, Rng rng);

}  // namespace inferometer::workload
