#!lua flags=allow-oom
-- Puts a snapshot in force if it is whole and the log still holds its marker, and drops all other chunks.
local snapshot, log = KEYS[1], KEYS[2]
local marker, count = ARGV[1], tonumber(ARGV[2])

local whole = #redis.call('XRANGE', log, marker, marker) == 1
for chunk = 0, count - 1 do
  whole = whole and redis.call('HEXISTS', snapshot, marker .. ':' .. chunk) == 1
end
if whole then
  redis.call('HSET', snapshot, 'marker', marker, 'chunks', count)
  redis.call('XTRIM', log, 'MINID', marker)
end

local kept = redis.call('HGET', snapshot, 'marker')
for _, field in ipairs(redis.call('HKEYS', snapshot)) do
  local owner = string.match(field, '^(.+):')
  if owner and owner ~= kept then redis.call('HDEL', snapshot, field) end
end
return 1
