//! The `storage/` folder of releases before 1.2, as a source: one JSON file for each session, message and part.

use std::{
    cell::RefCell,
    collections::HashMap,
    fs::{self, File},
    io::ErrorKind,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context as _, Result, anyhow};

use super::{
    Entry, Files, HighWater, Identity, Listing, Place, Pulse, Source, Stamp, View,
    common::{self, Context, Header, Revert},
    diffs,
    full_output::FullOutputs,
    row::{self, Fields, Parsed},
    v1,
};
use crate::{
    files,
    model::{Conversation, Session, Time, Todo},
};

pub struct Storage {
    place: Place,
    full_outputs: FullOutputs,
    worktrees: RefCell<HashMap<String, Option<String>>>,
    /// The last listing, and the times of the projects' folders before it was taken.
    listed: RefCell<Option<(Stamp, Vec<Kin>)>>,
}

/// What relates a session to others.
struct Kin {
    id: String,
    parent_id: Option<String>,
    created_at: Time,
}

impl Storage {
    pub fn new(place: Place, full_outputs: FullOutputs) -> Self {
        Self { place, full_outputs, worktrees: RefCell::default(), listed: RefCell::default() }
    }

    /// The folder `kind/id`. An id is a name from a row, and must not lead anywhere else.
    fn folder(&self, kind: &str, id: &str) -> PathBuf {
        let mut components = Path::new(id).components();
        let is_name = matches!((components.next(), components.next()), (Some(Component::Normal(_)), None));
        self.place.path.join(kind).join(if is_name { id } else { "-" })
    }

    fn file(&self, kind: &str, id: &str) -> PathBuf {
        self.folder(kind, id).with_added_extension("json")
    }

    fn projects(&self) -> Result<Vec<PathBuf>> {
        Ok(entries(&self.place.path.join("session"))?.into_iter().filter(|path| path.is_dir()).collect())
    }

    fn session_file(&self, id: &str) -> Result<Option<PathBuf>> {
        let name = self.file("session", id);
        let mut candidates =
            self.projects()?.into_iter().filter_map(|project| Some(project.join(name.file_name()?)));
        Ok(candidates.find(|path| path.is_file()))
    }

    fn read_session(&self, path: &Path) -> Result<(Entry, Fields<'static>)> {
        let written = files::size_and_time(path);
        let mut fields = parse(path)?.map_err(|_| anyhow!("{} is not valid JSON", path.display()))?;
        let id = id_of(path);
        let directory = fields.text("directory");
        let entry = Entry {
            parent_id: fields.some_text("parentID"),
            project_root: common::project_root(self.worktree(fields.text("projectID")), &directory),
            directory,
            updated_at: time(&fields, "updated").unwrap_or_default(),
            sequence: None,
            stamp: Stamp::of((written, files::size_and_time(&self.folder("message", &id)))),
            id,
        };
        Ok((entry, fields))
    }

    fn worktree(&self, project_id: String) -> Option<String> {
        let look_up = |id: &String| parse(&self.file("project", id)).ok()?.ok()?.some_text("worktree");
        self.worktrees.borrow_mut().entry(project_id).or_insert_with_key(look_up).clone()
    }

    /// Visits the sessions that can be read, and returns the last failure.
    fn each_session(&self, mut visit: impl FnMut(Entry, Fields)) -> Option<anyhow::Error> {
        let mut damage = None;
        let mut note = |error| damage = Some(error);
        for project in self.projects().map_err(&mut note).unwrap_or_default() {
            for path in json_files(&project).map_err(&mut note).unwrap_or_default() {
                match self.read_session(&path) {
                    Ok((entry, fields)) => visit(entry, fields),
                    Err(error) => note(error),
                }
            }
        }
        damage
    }

    /// The ids of the sessions that are `wanted`, the latest first. Their files are read again only when one
    /// has come or gone.
    fn sessions(&self, wanted: impl Fn(&Kin) -> bool) -> Result<Vec<String>> {
        let now = times(self.projects()?);
        let mut listed = self.listed.borrow_mut();
        listed.take_if(|(then, _)| *then != now);
        let (_, all) = listed.get_or_insert_with(|| {
            let mut all = Vec::new();
            self.each_session(|Entry { id, parent_id, .. }, fields| {
                all.push(Kin { id, parent_id, created_at: time(&fields, "created").unwrap_or_default() });
            });
            all.sort_by_key(|kin| std::cmp::Reverse(kin.created_at));
            (now, all)
        });
        Ok(all.iter().filter(|kin| wanted(kin)).map(|kin| kin.id.clone()).collect())
    }

    /// The files of a session's messages, oldest first.
    fn messages(&self, id: &str) -> Result<Vec<PathBuf>> {
        let mut paths = json_files(&self.folder("message", id))?;
        v1::sort_by_id(&mut paths, |path| {
            path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
        });
        Ok(paths)
    }

    /// A fork's origin is not recorded, but the copies keep their times.
    fn origin_of_fork(&self, fork: &Conversation) -> Option<String> {
        let at = v1::copied_at(fork)?;
        let began = |id: &str| time(&parse_message(self.messages(id).ok()?.first()?).ok()?.ok()?, "created");
        self.sessions(|kin| kin.created_at <= at).ok()?.into_iter().find(|id| began(id) == Some(at))
    }

    fn assemble(&self, id: &str, mut created_at: Time, context: &mut Context) -> Result<v1::Assembly> {
        let mut assembly = v1::Assembly::default();
        // No time of revision: a database that these files were copied into has the later word.
        let row = |path: &Path, created_at| v1::Row { id: id_of(path), created_at, revised_at: Time(0) };
        for message in self.messages(id)? {
            match parse_message(&message) {
                Ok(data) => {
                    // A message that does not tell its time stays after the one before it.
                    created_at = data.as_ref().ok().and_then(|it| time(it, "created")).unwrap_or(created_at);
                    assembly.add_message(row(&message, created_at), data);
                }
                Err(error) => context.note_damage(error),
            }
            for part in json_files(&self.folder("part", &id_of(&message)))? {
                match parse(&part) {
                    Ok(data) => assembly.add_part(id_of(&message), row(&part, created_at), data, context),
                    Err(error) => context.note_damage(error),
                }
            }
        }
        Ok(assembly)
    }

    fn todos(&self, id: &str) -> Vec<Todo> {
        // The file is a list, and rows are objects.
        let list = fs::read(self.file("todo", id)).unwrap_or_else(|_| b"[]".into());
        let object = [br#"{"todos":"#, &list[..], b"}"].concat();
        row::parse(&object).unwrap_or_default().list("todos").flatten().map(v1::todo).collect()
    }

    fn message_stamp(&self, message: &Path) -> Result<Stamp> {
        let parts = json_files(&self.folder("part", &id_of(message)))?;
        let parts: Vec<_> = parts.iter().map(|part| files::size_and_time(part)).collect();
        Ok(Stamp::of((files::size_and_time(message), parts)))
    }
}

impl Source for Storage {
    fn place(&self) -> &Place {
        &self.place
    }

    fn identity(&self) -> Result<Identity> {
        let file = Stamp::of_file(&self.place.path.join("session"))?;
        let folders = ["message", "part"].map(|kind| self.place.path.join(kind));
        Ok(Identity { file, pages: 0, written: times(folders.into_iter().chain(self.projects()?)) })
    }

    fn version(&self) -> Result<Stamp> {
        Ok(Stamp::of(files::size_and_time(&self.place.path.join("part"))))
    }

    fn list(&self) -> Listing {
        let mut entries = Vec::new();
        let damage = self.each_session(|entry, _| entries.push(entry));
        Listing { entries, damage }
    }

    fn entry(&self, id: &str) -> Result<Option<Entry>> {
        self.session_file(id)?.map(|path| Ok(self.read_session(&path)?.0)).transpose()
    }

    fn children(&self, id: &str) -> Result<Vec<String>> {
        // Most saves are of newer sessions, beside a folder that an upgrade left behind.
        if self.session_file(id)?.is_none() {
            return Ok(Vec::new());
        }
        self.sessions(|kin| kin.parent_id.as_deref() == Some(id))
    }

    fn content_stamp(&self, id: &str) -> Result<Stamp> {
        let messages = json_files(&self.folder("message", id))?;
        Ok(Stamp::of(messages.iter().map(|message| self.message_stamp(message)).collect::<Result<Vec<_>>>()?))
    }

    fn pulse(&self, id: &str) -> Result<Option<Pulse>> {
        let Some(entry) = self.entry(id)? else { return Ok(None) };
        let Some(last) = self.messages(id)?.pop() else { return Ok(None) };
        let stamp = Stamp::of((entry.stamp, self.message_stamp(&last)?));
        Ok(Some(v1::pulse(stamp, &id_of(&last), &parse_message(&last)?)))
    }

    fn grown(&self, mark: &mut HighWater) -> Result<Vec<String>> {
        let mut written = Vec::new();
        for session in entries(&self.place.path.join("message"))? {
            written.extend(files::size_and_time(&session).map(|(_, time)| (time, id_of(&session))));
        }
        let newest = written.iter().map(|(time, _)| *time).max().unwrap_or(0);
        let since = std::mem::replace(mark, vec![newest]).pop().unwrap_or(i64::MAX);
        Ok(written.into_iter().filter(|(time, _)| *time >= since).map(|(_, id)| id).collect())
    }

    fn read(&self, id: &str, files: &mut Files) -> Result<Option<View>> {
        let Some(path) = self.session_file(id)? else { return Ok(None) };
        let content_stamp = self.content_stamp(id)?;
        let (entry, mut fields) = self.read_session(&path)?;
        let mut context = Context { files, full_outputs: &self.full_outputs, damage: None };
        let session = Session {
            title: fields.text("title"),
            created_at: time(&fields, "created").unwrap_or_default(),
            archived_at: time(&fields, "archived"),
            todos: self.todos(id),
            ..Session::default()
        };
        let assembly = self.assemble(id, session.created_at, &mut context)?;
        let header = Header { entry, content_stamp, session, revert: Revert::of(fields.object("revert")) };
        let mut view = context.into_view(header, assembly.finish());
        view.conversation.session.forked_from = self.origin_of_fork(&view.conversation);
        Ok(Some(view))
    }
}

fn time(fields: &Fields, event: &str) -> Option<Time> {
    fields.peek("time").get(event).as_integer().map(Time)
}

fn times(folders: impl IntoIterator<Item = PathBuf>) -> Stamp {
    Stamp::of(folders.into_iter().map(|folder| files::size_and_time(&folder)).collect::<Vec<_>>())
}

fn id_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn parse(path: &Path) -> Result<Parsed<'static>> {
    File::open(path).and_then(row::parse_stream).with_context(|| path.display().to_string())
}

fn parse_message(path: &Path) -> Result<Parsed<'static>> {
    File::open(path).and_then(diffs::parse_around).with_context(|| path.display().to_string())
}

/// In order of name. A folder that does not exist is empty.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = match listed {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        listed => listed.with_context(|| folder.display().to_string())?,
    };
    paths.sort_unstable();
    Ok(paths)
}

fn json_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = entries(folder)?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    Ok(paths)
}
