# Built by `./dev docs`, which first copies the pages and the files that they link to into build/manual.
site_name: inferometer
docs_dir: build/manual
site_dir: build/site
use_directory_urls: false
strict: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

not_in_nav: |
  /data/

theme:
  name: mkdocs
  color_mode: auto
  nav_style: dark
  highlightjs: false  # It would be loaded from another host.

extra_css: [docs/site.css]
plugins: [search]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: "#"}

nav:
  - Overview: README.md
  - Start:
      - docs/start/install.md
      - docs/start/tutorial.md
  - How to:
      - docs/how-to/workloads.md
      - docs/how-to/find-capacity.md
      - docs/how-to/size-a-fleet.md
      - docs/how-to/gate-a-release.md
      - docs/how-to/replay-traffic.md
      - docs/how-to/conversations.md
      - docs/how-to/hosted-apis.md
      - docs/how-to/check-quality.md
      - docs/how-to/many-machines.md
      - docs/how-to/other-tools.md
      - docs/how-to/troubleshoot.md
  - Reference:
      - docs/reference/commands.md
      - docs/reference/settings.md
      - docs/reference/metrics.md
      - docs/reference/verdicts.md
      - docs/reference/servers.md
      - docs/reference/apis.md
      - docs/reference/data.md
      - docs/reference/files.md
      - docs/reference/integrations.md
      - docs/reference/simulator.md
      - docs/reference/libraries.md
  - Explanation:
      - docs/explanation/measurement.md
      - docs/explanation/benchmarks.md
      - docs/explanation/architecture.md
  - Project:
      - CHANGELOG.md
      - CONTRIBUTING.md
      - SECURITY.md
