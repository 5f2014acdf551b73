#!lua flags=allow-oom
-- Drops dead letters that have expired. Returns {jobs, the oldest one's time, dead letters, {the first few of those}}.
local ages, dead, dead_jobs = KEYS[3], KEYS[4], KEYS[5]
local max_listed = tonumber(ARGV[1])
if redis.call('EXISTS', ages, dead) == 0 then return {0, false, 0, {}} end

for _, id in ipairs(redis.call('ZRANGEBYSCORE', dead, '-inf', server_ms(), 'LIMIT', 0, 1000)) do
  redis.call('ZREM', dead, id)
  redis.call('HDEL', dead_jobs, id)
end
local listed = {}
if max_listed > 0 then
  for i, id in ipairs(redis.call('ZRANGE', dead, 0, max_listed - 1)) do listed[i] = redis.call('HGET', dead_jobs, id) end
end
local oldest = redis.call('ZRANGE', ages, 0, 0, 'WITHSCORES')[2] or false
return {redis.call('ZCARD', ages), oldest, redis.call('ZCARD', dead), listed}
