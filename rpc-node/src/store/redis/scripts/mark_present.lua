#!lua
-- The ids come as one string, eight bytes each.
local presence, ids, window_ms, ttl = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local now = server_ms()

-- `unpack` takes a few thousand values at most.
for start = 1, #ids, 8000 do
  local members = {}
  for at = start, math.min(start + 7999, #ids), 8 do
    members[#members + 1] = now
    members[#members + 1] = string.sub(ids, at, at + 7)
  end
  redis.call('ZADD', presence, unpack(members))
end
redis.call('ZREMRANGEBYSCORE', presence, '-inf', now - window_ms)
redis.call('PEXPIRE', presence, ttl)
return 1
