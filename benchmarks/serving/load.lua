-- wrk script. Arguments: a file of bodies, each after a line with its length; a bearer key;
-- a number of merchants; a media type.
-- A body that contains MERCHANT gets another merchant each time that it is sent.
local bodies, ready, merchants, sent = {}, {}, 0, 0

function init(args)
  wrk.method = "POST"
  wrk.headers["Content-Type"] = args[4]
  wrk.headers["Authorization"] = "Bearer " .. args[2]
  merchants = tonumber(args[3])
  local file = io.open(args[1], "rb")
  for length in file:lines() do
    bodies[#bodies + 1] = file:read(tonumber(length))
    ready[#ready + 1] = wrk.format(nil, nil, nil, bodies[#bodies])
  end
end

function request()
  sent = sent + 1
  local place = sent % #bodies + 1
  if merchants == 0 then
    return ready[place]
  end
  local body = bodies[place]:gsub("MERCHANT", tostring(math.random(merchants)), 1)
  return wrk.format(nil, nil, nil, body)
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '{"rate": %f, "p50": %f, "p99": %f, "errors": %d}\n',
    summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout
  ))
end
