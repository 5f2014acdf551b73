#!lua
-- Makes a session of its staged chunks. Returns 'stored', 'exists', 'code_taken' or 'incomplete'.
local head_key, log, snapshot, code = unpack(KEYS)
local session, marker, count, ttl = unpack(ARGV)

if redis.call('EXISTS', head_key) == 1 then
  -- A write, so that WAIT covers what was seen.
  redis.call('HSET', head_key, 'tail', redis.call('HGET', head_key, 'tail'))
  return 'exists'
end
if (redis.call('GET', code) or session) ~= session then
  redis.call('UNLINK', snapshot)
  return 'code_taken'
end
if not has_chunks(snapshot, marker, count) then return 'incomplete' end

redis.call('UNLINK', log)
redis.call('XADD', log, marker, 'e', '')
redis.call('HSET', snapshot, 'marker', marker, 'chunks', count)
redis.call('HSET', head_key, 'tail', marker)
redis.call('SET', code, session)
drop_other_chunks(snapshot)
for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, ttl) end
return 'stored'
