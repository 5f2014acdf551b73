#!lua
-- Returns {other nodes, jobs dropped, waiting verdicts}, or {} on a conflict.
local head_key, log, snapshot, code = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local node, now, follow_until, session, bells, after, id, entry, ttl = unpack(ARGV, 1, 9)

local head, others = read_head(head_key, node, now)
if (head.tail or '0-0') ~= after then
  if head.tail then redis.call('HSET', head_key, 'contended', '1') end
  return {}
end
if not head.tail then
  if not redis.call('SET', code, session, 'NX') then return {} end
  -- An expired session with this id may not be quite gone.
  redis.call('UNLINK', log, snapshot)
  -- While a slot moves, a script that names a missing key is refused, so all four exist from the start.
  redis.call('HSET', snapshot, 'marker', '')
end

redis.call('XADD', log, id, 'e', entry)
redis.call('HSET', head_key, 'tail', id, node, follow_until)
-- The head decides when the session expires. The rest outlive it by up to a second, so most appends leave them be.
redis.call('PEXPIRE', head_key, ttl)
local slack, left = math.min(1000, math.floor(ttl / 100)), redis.call('PTTL', log)
if left <= tonumber(ttl) or left > ttl + slack then
  for i = 2, 4 do redis.call('PEXPIRE', KEYS[i], ttl + slack) end
end

-- Each job is the place of its queue's two keys, its id, its bytes, and how many may be ahead of it.
local dropped = 0
for i = 10, #ARGV, 4 do
  local ready, ages = KEYS[tonumber(ARGV[i])], KEYS[ARGV[i] + 1]
  if redis.call('ZCARD', ages) < tonumber(ARGV[i + 3]) then
    enqueue(ready, ARGV[i + 1], ARGV[i + 2])
    redis.call('ZADD', ages, now, ARGV[i + 1])
  else
    dropped = dropped + 1
  end
end
for i = 5, #KEYS do redis.call('PEXPIRE', KEYS[i], ABANDONED_MS) end

local other_nodes = ring(others, bells, session) and 1 or 0
if head.contended then
  redis.call('HDEL', head_key, 'contended')
  other_nodes = 2
end
return {other_nodes, dropped, #head.verdicts}
