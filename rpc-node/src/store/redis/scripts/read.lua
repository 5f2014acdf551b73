#!lua flags=allow-oom
-- Returns {outcome, company, {id, entry, …}}. The outcome is 'missing', 'diverged', 'more' or 'all'.
local head_key, log = KEYS[1], KEYS[2]
local node, now, follow_until, _, _, after, max_entries, max_bytes = unpack(ARGV)

local head, others = read_head(head_key, node, now)
if not head.tail then
  fence(head_key)
  return {'missing', 0, {}}
end
-- This write is also the fence for what is read.
redis.call('HSET', head_key, node, follow_until)
local company = #others > 0 and 1 or 0
if head.tail == after then return {'all', company, {}} end

local found, first = redis.call('XRANGE', log, after, '+', 'COUNT', max_entries), 2
if after == '0-0' then
  first = 1
  if not found[1] or string.sub(found[1][1], 1, 2) ~= '1-' then return {'diverged', company, {}} end
elseif not found[1] or found[1][1] ~= after then
  return {'diverged', company, {}}
end

local entries, bytes = {}, 0
for i = first, #found do
  entries[#entries + 1] = found[i][1]
  entries[#entries + 1] = found[i][2][2]
  bytes = bytes + #found[i][2][2]
  if bytes >= tonumber(max_bytes) then break end
end
return {entries[#entries - 1] == head.tail and 'all' or 'more', company, entries}
