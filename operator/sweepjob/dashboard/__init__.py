"""A sweep's pictures, drawn by the scripts in `static/` and shown as a live page, an HTML file or a widget."""

lazy from sweepjob.dashboard.page import report_html as report_html
