#!lua
-- Returns {company, jobs dropped}, or {} on a conflict.
local head_key, log, snapshot, code = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local node, now, follow_until, session, bells, after, id, entry, ttl, max_backlog = unpack(ARGV, 1, 10)

local head, others = read_head(head_key, node, now)
if (head.tail or '0-0') ~= after then
  if head.tail then redis.call('HSET', head_key, 'contended', '1') end
  return {}
end
if not head.tail then
  if not redis.call('SET', code, session, 'NX') then return {} end
  -- While a slot moves, a script that names a missing key is refused, so all four exist from the start.
  redis.call('HSET', snapshot, 'marker', '')
end

redis.call('XADD', log, id, 'e', entry)
redis.call('HSET', head_key, 'tail', id, node, follow_until)
for i = 1, 4 do redis.call('PEXPIRE', KEYS[i], ttl) end

-- Each job is the place of its queue's two keys, its id, and its bytes.
local dropped = 0
for i = 11, #ARGV, 3 do
  local ready, ages = KEYS[tonumber(ARGV[i])], KEYS[ARGV[i] + 1]
  if redis.call('ZCARD', ages) < tonumber(max_backlog) then
    enqueue(ready, ARGV[i + 1], ARGV[i + 2])
    redis.call('ZADD', ages, now, ARGV[i + 1])
  else
    dropped = dropped + 1
  end
end
for i = 5, #KEYS do redis.call('PEXPIRE', KEYS[i], ABANDONED_MS) end

local company = ring(others, bells, session) and 1 or 0
if head.contended then
  redis.call('HDEL', head_key, 'contended')
  company = 2
end
return {company, dropped}
