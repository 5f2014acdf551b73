#!lua flags=allow-oom
local ready, later, ages, dead, dead_jobs = unpack(KEYS)
local from, place, id, job, created_ms, to, after_ms = unpack(ARGV)

if from == 'dead' then
  if redis.call('ZREM', dead, id) == 0 then return 0 end
  redis.call('HDEL', dead_jobs, id)
else
  -- Another worker may have settled it after its lease ran out.
  local entry = redis.call('XRANGE', ready, place, place)[1]
  if not entry or entry[2][2] ~= id then return 0 end
  remove_ready(ready, place)
end

if to == 'retry' then
  redis.call('ZADD', later, server_ms() + after_ms, id .. ' ' .. job)
  redis.call('ZADD', ages, created_ms, id)
  redis.call('PEXPIRE', later, ABANDONED_MS)
  redis.call('PEXPIRE', ages, ABANDONED_MS)
  return 1
end
redis.call('ZREM', ages, id)
if to == 'dead' then
  redis.call('ZADD', dead, server_ms() + after_ms, id)
  redis.call('HSET', dead_jobs, id, job)
  redis.call('PEXPIRE', dead, after_ms)
  redis.call('PEXPIRE', dead_jobs, after_ms)
end
return 1
