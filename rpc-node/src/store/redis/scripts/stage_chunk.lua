#!lua
-- Stores part of the snapshot of a session that is being imported, unless that session exists.
local head_key, snapshot = KEYS[1], KEYS[2]
local field, chunk, patience_ms = unpack(ARGV)

if redis.call('EXISTS', head_key) == 1 then return 0 end
redis.call('HSET', snapshot, field, chunk)
redis.call('PEXPIRE', snapshot, patience_ms)
return 1
