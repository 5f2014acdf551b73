#!lua flags=allow-oom
-- The first key is the session's head.
local node, now, _, session, bells = unpack(ARGV)

local _, others = read_head(KEYS[1], node, now)
redis.call('UNLINK', unpack(KEYS))
fence(KEYS[1])
ring(others, bells, session)
return 1
