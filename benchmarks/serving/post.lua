-- Arguments: the file to post, its media type, the API key. Prints one line of JSON.
function init(args)
  local file = assert(io.open(args[1], "rb"))
  wrk.method = "POST"
  wrk.body = file:read("*a")
  wrk.headers["Content-Type"] = args[2]
  wrk.headers["Accept"] = args[2]
  wrk.headers["Authorization"] = "Bearer " .. args[3]
end

function done(summary, latency)
  local e = summary.errors
  print(string.format('{"requests": %d, "rate": %f, "p99_ms": %f, "errors": %d}',
    summary.requests, summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3,
    e.connect + e.read + e.write + e.status + e.timeout))
end
