#!lua flags=allow-oom
-- Returns {{stream id, job}, …}: first those whose lease has run out, then new ones and retries that are due.
local ready, later = KEYS[1], KEYS[2]
local max, lease_ms = tonumber(ARGV[1]), ARGV[2]

for _, member in ipairs(redis.call('ZRANGEBYSCORE', later, '-inf', server_ms(), 'LIMIT', 0, max)) do
  local gap = string.find(member, ' ', 1, true)
  enqueue(ready, string.sub(member, 1, gap - 1), string.sub(member, gap + 1))
  redis.call('ZREM', later, member)
  redis.call('PEXPIRE', ready, ABANDONED_MS)
end
if redis.call('EXISTS', ready) == 0 then return {} end

local claimed = {}
local function take(entries)
  for _, entry in ipairs(entries) do claimed[#claimed + 1] = {entry[1], entry[2][4]} end
end
-- Leases go by idle time, so all workers can share one consumer name and none is left behind to clean up.
for _, lapsed in ipairs(redis.call('XPENDING', ready, 'workers', 'IDLE', lease_ms, '-', '+', max)) do
  take(redis.call('XCLAIM', ready, 'workers', 'worker', lease_ms, lapsed[1]))
end
if #claimed < max then
  local fresh = redis.call('XREADGROUP', 'GROUP', 'workers', 'worker', 'COUNT', max - #claimed, 'STREAMS', ready, '>')
  if fresh then take(fresh[1][2]) end
end
return claimed
