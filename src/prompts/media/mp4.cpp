#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/program.hpp"
#include "prompts/media/encode.hpp"

namespace inferometer::workload {
namespace {

constexpr const char* hint =
    "install ffmpeg with libx264, or set the video's representation to jpeg_frames or png_frames";

// Planar YUV 4:2:0, which the encoder takes without converting.
void write_frames(const VideoProfile& profile, MediaContent content, Rng rng, OutputFile file) {
  const std::int64_t pixels = profile.resolution.width * profile.resolution.height;
  std::string frame(static_cast<std::size_t>(pixels * 3 / 2), '\0');
  const std::array colour{16 + rng.below(188), 16 + rng.below(224), 16 + rng.below(224)};
  for (std::int64_t i = 0; i < profile.frames; ++i) {
    if (content == MediaContent::noise) {
      fill_with_noise(frame, rng);
    } else {
      const std::uint64_t brightness = colour[0] + static_cast<std::uint64_t>(7 * i % 32);
      auto at = std::fill_n(frame.begin(), pixels, static_cast<char>(brightness));
      at = std::fill_n(at, pixels / 4, static_cast<char>(colour[1]));
      std::fill_n(at, pixels / 4, static_cast<char>(colour[2]));
    }
    file.write(frame);
  }
}

std::vector<std::string> command_for(Resolution size) {
  // One thread and `bitexact` make the bytes depend on the frames alone.
  // clang-format off
  return {"ffmpeg", "-nostdin", "-y", "-loglevel", "error",
          "-f", "rawvideo", "-pix_fmt", "yuv420p", "-framerate", "10",
          "-video_size", fmt::format("{}x{}", size.width, size.height), "-i", "pipe:0",
          "-c:v", "libx264", "-preset", "ultrafast", "-threads", "1",
          "-fflags", "+bitexact", "-flags", "+bitexact", "-movflags", "+faststart",
          "-f", "mp4", "/proc/self/fd/1"};
  // clang-format on
}

}  // namespace

std::string encode_mp4(const VideoProfile& profile, MediaContent content, Rng rng) {
  const MemoryFile frames;
  write_frames(profile, content, rng, OutputFile{frames.path()});
  const ProgramResult result = run_program(command_for(profile.resolution), frames);
  if (!result.not_started.empty())
    throw Error{"mp4 video needs the ffmpeg program, which " + result.not_started, hint};
  if (result.succeeded && !result.output.empty()) return result.output;
  const std::string& said = result.messages;
  throw Error{"ffmpeg could not make an mp4 video" + (said.empty() ? "" : ": " + said), hint};
}

}  // namespace inferometer::workload
