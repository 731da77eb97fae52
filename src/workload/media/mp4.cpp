#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <limits>
#include <vector>

#include "core/error.hpp"
#include "core/file.hpp"
#include "core/text.hpp"
#include "workload/media/encode.hpp"

namespace inferometer::workload {
namespace {

constexpr const char* hint =
    "install ffmpeg with libx264, or set the video's representation to jpeg_frames or png_frames";

// Unlike a pipe it can seek, which writing an MP4 index needs, and neither side ever waits for the other.
class MemoryFile {
 public:
  MemoryFile() : file_{memfd_create("video", MFD_CLOEXEC)} {
    if (!file_) throw Error{"cannot make a video: " + describe_errno(errno)};
  }

  int descriptor() const { return file_.get(); }
  std::string path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }
  std::string read() const { return read_file(path(), std::numeric_limits<int>::max()); }

 private:
  Descriptor file_;
};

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

// `streams` become its standard input, output and error.
pid_t start(std::vector<std::string> command, const std::array<MemoryFile, 3>& streams) {
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; const MemoryFile& stream : streams)
    posix_spawn_file_actions_adddup2(&actions, stream.descriptor(), target++);
  // A child that held the run's sockets would keep their connections open.
  posix_spawn_file_actions_addclosefrom_np(&actions, 3);
  // In its own process group, Ctrl-C stops the run without failing a video.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments.front(), &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return child;
  throw Error{"mp4 video needs the ffmpeg program, which " +
                  (error == ENOENT ? "is not on the PATH" : "cannot be started: " + describe_errno(error)),
              hint};
}

bool ends_well(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return false;
  }
  return status == 0;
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
  const std::array<MemoryFile, 3> streams;
  const auto& [frames, video, messages] = streams;
  write_frames(profile, content, rng, OutputFile{frames.path()});
  const bool ended_well = ends_well(start(command_for(profile.resolution), streams));
  std::string file = video.read();
  if (ended_well && !file.empty()) return file;
  const std::string said = printable(excerpt(trim(messages.read()), 300));
  throw Error{"ffmpeg could not make an mp4 video" + (said.empty() ? "" : ": " + said), hint};
}

}  // namespace inferometer::workload
