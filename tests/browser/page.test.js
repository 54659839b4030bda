// Node gives each test file a process. These share one, and so one server and one browser.

// oxlint-disable import/no-unassigned-import
import "./stories.js";
import "./navigation.js";
import "./transport.js";
import "./report.js";
