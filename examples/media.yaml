# Text with images, a video and a sound, none of which a server can compress or find in a cache.
server: {type: sim}
api: {type: chat, streaming: true}
data:
  type: synthetic
  input_distribution: {type: fixed, mean: 128}
  output_distribution: {type: fixed, mean: 16}
  multimodal:
    content: noise
    image:
      count: {type: uniform, min: 1, max: 2}
      insertion_point: 0
      representation: jpeg
      resolutions:
        - {resolution: 360p, weight: 3}
        - {resolution: 720p, weight: 1}
    video:
      count: 1
      representation: jpeg_frames  # mp4 needs the ffmpeg program.
      profiles: {resolution: {width: 224, height: 224}, frames: 4}
    audio: {count: 1, durations: 0.5, insertion_point: 1}
load:
  stages: [{rate: 10, duration: 1}]
