#!lua
-- Returns 1 if another node follows the session.
local head_key = KEYS[1]
local node, now, _, session, bells, question, verdict = unpack(ARGV)

local head, others = read_head(head_key, node, now)
if not head.tail then
  fence(head_key)
  return 0
end
redis.call('HSET', head_key, '!' .. question, verdict)
return ring(others, bells, session) and 1 or 0
