add_folder(USES core config wire records metrics)

find_file(INFEROMETER_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3's chart.min.js, which report.html carries (Debian: libjs-chart.js)")
file(READ "${INFEROMETER_CHART_JS}" chart_js)
if(chart_js MATCHES "</script|<!--")
  message(FATAL_ERROR "${INFEROMETER_CHART_JS} cannot stand inside a <script> element")
endif()
embed_file(chart_js "${INFEROMETER_CHART_JS}")
embed_file(chart_js_licence "${CMAKE_CURRENT_SOURCE_DIR}/html/chart_js_licence.txt")
embed_file(page_css "${CMAKE_CURRENT_SOURCE_DIR}/html/page.css")
embed_file(page_js "${CMAKE_CURRENT_SOURCE_DIR}/html/page.js")
